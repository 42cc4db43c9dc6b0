import subprocess
import sys

import pytest
import torch
import torch_struct as ts
from torch.testing import assert_close

from mc_latent.struct import Schedule, TreeCRF
from tests.struct.enumeration import QUANTITIES, gradients, random_batch


def everything(crf):
    scores, states = crf.topk(2)
    values = [getattr(crf, name) for name in QUANTITIES]
    values += [scores, crf.score(states), crf.log_prob(crf.argmax), crf.reduce(ts.LogSemiring)]
    assert crf.sample((2,)).shape == states.shape
    return values


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_inference_keeps_no_graph_and_does_not_spoil_later_training(mode):
    node, edge, heads = random_batch(3)
    inputs = node.requires_grad_(), edge.requires_grad_()
    expected = everything(TreeCRF(*inputs, heads))
    with mode():
        crf = TreeCRF(*inputs, Schedule(heads))
        values = everything(crf)
    assert not any(value.requires_grad for value in values)
    assert_close(values, expected, rtol=0, atol=0)
    for value, reference in zip(everything(crf), expected, strict=True):
        assert_close(gradients(value, *inputs), gradients(reference, *inputs))


@pytest.mark.parametrize("kind", ["normal", "forbidden"])
def test_inputs_are_never_changed(kind):
    inputs = random_batch(3, kind=kind)
    before = [tensor.clone() for tensor in inputs]
    assert not any(value.requires_grad for value in everything(TreeCRF(*inputs)))
    assert_close(inputs, before, rtol=0, atol=0)
    assert not any(tensor.requires_grad for tensor in inputs)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("kind", ["normal", "forbidden"])
@pytest.mark.parametrize("autocast", [False, True])
def test_low_precision_inputs_are_rounded_only_at_the_end(dtype, kind, autocast):
    node, edge, heads = random_batch(3, size=20, states=5, kind=kind)
    node, edge = node.to(dtype).requires_grad_(), edge.to(dtype).requires_grad_()
    expected = everything(TreeCRF(node.double(), edge.double(), heads))
    with torch.autocast("cpu", enabled=autocast):
        values = everything(TreeCRF(node, edge, heads))
    result = torch.float32 if autocast else dtype
    for value, reference in zip(values, expected, strict=True):
        assert_close(value, reference.to(result), atol=2e-5, rtol=4 * torch.finfo(result).eps)
        assert all(grad.isfinite().all() for grad in gradients(value, node, edge))


def test_gradients_of_a_shared_bfloat16_matrix_add_up_in_float32():
    edge = torch.zeros(1, 1, dtype=torch.bfloat16, requires_grad=True)
    crf = TreeCRF(torch.zeros(513, 1, dtype=torch.bfloat16), edge, torch.arange(513) - 1)
    assert gradients(crf.max, edge)[0] == gradients(crf.log_partition, edge)[0] == 512


def test_integer_scores_give_float_results():
    node, edge, heads = random_batch(3, kind="ties")
    expected = everything(TreeCRF(node.float(), edge.float(), heads))
    assert_close(everything(TreeCRF(node.long(), edge.long(), heads.int())), expected)


def test_nan_in_a_real_score_is_not_hidden():
    node, edge, heads = random_batch(2)
    node[0, heads[0].argmax(), 1] = torch.nan
    crf = TreeCRF(node.requires_grad_(), edge, heads)
    assert crf.max.isnan().tolist() == crf.log_partition.isnan().tolist() == [True, False]


def test_no_tensor_is_made_on_the_default_device():
    node, edge, heads = random_batch(3)
    expected = everything(TreeCRF(node.requires_grad_(), edge, heads))
    with torch.device("meta"):
        values = everything(TreeCRF(node, edge, heads))
    assert_close(values, expected)


def test_no_tensor_is_left_on_the_cpu():
    node, edge, heads = random_batch(3)
    crf = TreeCRF(node.to("meta").requires_grad_(), edge.to("meta"), Schedule(heads).to("meta"))
    assert all(value.is_meta for value in everything(crf))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_host_never_waits_for_cuda():
    node, edge, heads = random_batch(3)
    inputs, schedule = [x.cuda().requires_grad_() for x in (node, edge[0, 0])], Schedule(heads)
    torch.cuda.set_sync_debug_mode("error")
    try:
        values = everything(TreeCRF(*inputs, schedule, validate_args=False))
        sum(value.sum() for value in values).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert inputs[1].grad.isfinite().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["normal", "ties", "forbidden"])
def test_cuda_equals_cpu(kind):
    node, edge, heads = random_batch(4, 3, size=12, kind=kind)
    inputs = node.requires_grad_(), edge.requires_grad_()
    cpu, cuda = TreeCRF(*inputs, heads), TreeCRF(node.cuda(), edge.cuda(), heads.cuda())
    assert torch.equal(cuda.argmax.cpu(), cpu.argmax)
    assert_close(everything(cuda), everything(cpu), check_device=False)
    for name in ("max", "log_partition"):
        assert_close(
            gradients(getattr(cuda, name), *inputs), gradients(getattr(cpu, name), *inputs)
        )


def test_torch_func_differentiates_it():
    node, edge, heads = random_batch()
    schedule = Schedule(heads)
    grad = torch.func.grad(lambda node: TreeCRF(node, edge, schedule).log_partition)(node)
    assert_close(grad, TreeCRF(node, edge, schedule).marginals)


@pytest.mark.slow
def test_a_compiled_model_that_calls_reduce_is_right():
    def model(node, edge, heads):
        return sum(value.sum() for value in everything(TreeCRF(node.tanh(), 2 * edge, heads)))

    compiled = torch.compile(model, backend="aot_eager")
    for seed in range(3):
        node, edge, heads = random_batch(2, seed=seed)
        inputs = node.requires_grad_(), edge.requires_grad_()
        with torch.compiler.set_stance("fail_on_recompile" if seed else "default"):
            value = compiled(*inputs, heads)
        expected = model(*inputs, heads)
        assert_close(value, expected)
        assert_close(gradients(value, *inputs), gradients(expected, *inputs))


def test_inference_loads_nothing_heavy():
    script = """
import sys, torch
from mc_latent import AveragedPerceptron, TreeCRF
assert "numba" not in sys.modules
TreeCRF(torch.zeros(2, 2), torch.zeros(2, 2), torch.tensor([-1, 0])).marginals
print({"spacy", "stanza", "hydra", "transformers", "torch._dynamo"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "set()\n", result.stderr
