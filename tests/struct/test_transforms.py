"""`torch.compile`, `torch.vmap`, `torch.func` and the rest of what goes through the operator."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.struct import Schedule, TreeCRF
from tests.struct.enumeration import QUANTITIES, gradients, random_batch

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def everything(node, edge, heads, mask=None):
    crf = TreeCRF(node, edge, heads, mask)
    scores, states = crf.topk(2)
    values = [getattr(crf, name) + 0 for name in QUANTITIES]
    values += [crf.argmax, scores.movedim(0, -1), crf.score(crf.argmax), crf.log_prob(states[1])]
    return [*values, crf.kl(TreeCRF(2 * node, edge, heads, mask))]


def total(*inputs):
    return sum(value.square().sum() for value in everything(*inputs))


@pytest.mark.parametrize("dims", [(0, 0, 0), (1, None, None), (None, 0, None), (None, None, 0)])
def test_vmap_equals_a_batch_dimension(dims):
    node, edge, heads = random_batch(3, size=4)
    inputs = node.requires_grad_(), edge.requires_grad_()
    pairs = list(zip((*inputs, heads), dims, strict=True))
    mapped = [x[0] if dim is None else x.movedim(0, dim) for x, dim in pairs]
    found = torch.vmap(everything, dims)(*mapped)
    expected = everything(*(x[0] if dim is None else x for x, dim in pairs))
    assert_close(found, expected)
    sums = (sum(value.square().sum() for value in values) for values in (found, expected))
    assert_close(*(gradients(each, *inputs) for each in sums))


def test_vmap_gives_each_example_its_own_gradient_and_sample():
    node, edge, heads = random_batch(3, size=4)
    heads, mask = (
        torch.tensor([[-1, 0, 0, 1], [1, -1, 1, 2], [-1, 0, 1, 2]]),
        torch.ones(3, 4).bool(),
    )
    shared = edge[0, 0].clone().requires_grad_()
    found = torch.vmap(torch.func.grad(total, 1), (0, None, 0, 0))(node, shared, heads, mask)
    for n in range(3):
        assert_close(found[n], gradients(total(node[n], shared, heads[n]), shared)[0])
    draw = torch.vmap(lambda x: TreeCRF(x, None, heads[0]).sample((9,)), randomness="different")
    assert not torch.equal(*draw(torch.zeros(2, 4, 3)))


def test_every_way_to_a_hessian_agrees():
    node, edge, heads = random_batch(size=3, states=2)

    def log_partition(node):
        return TreeCRF(node, edge, heads).log_partition

    def marginals(node):
        return TreeCRF(node, edge, heads).marginals

    expected = torch.autograd.functional.hessian(log_partition, node)
    assert_close(torch.func.hessian(log_partition)(node), expected)
    assert_close(torch.func.jacrev(torch.func.grad(log_partition))(node), expected)
    assert_close(torch.func.jacfwd(marginals)(node), expected)
    assert_close(torch.autograd.functional.jacobian(marginals, node, vectorize=True), expected)
    batched = torch.autograd.functional.jacobian(log_partition, node, vectorize=True)
    assert_close(batched, marginals(node))
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(log_partition(forward_ad.make_dual(node, node))).tangent
    assert_close(tangent, (marginals(node) * node).sum())


def test_edges_computed_from_nodes_are_not_counted_twice():
    node, _, heads = random_batch(size=3, states=2)

    def marginals(node):
        return TreeCRF(node, node[:, :, None] * node[:, None], heads).marginals

    assert torch.autograd.gradcheck(marginals, node.requires_grad_())


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_whole_graph_serves_new_trees(backend, device):
    def model(node, edge, heads):
        return total(node.tanh(), 2 * edge, heads) + 0 * TreeCRF(node, None, heads).sample().sum()

    compiled = torch.compile(model, backend=backend, fullgraph=True)
    for seed in range(3):
        node, edge, heads = (x.to(device) for x in random_batch(2, seed=seed))
        inputs = node.requires_grad_(), edge.requires_grad_()
        with torch.compiler.set_stance("fail_on_recompile" if seed else "default"):
            value = compiled(*inputs, heads)
        expected = model(*inputs, heads)
        assert_close(value, expected)
        assert_close(torch.autograd.grad(value, inputs), gradients(expected, *inputs))
    with pytest.raises(InputError, match="cycle"):
        compiled(*inputs, torch.zeros_like(heads))


def test_a_compiled_loss_takes_a_schedule_of_any_size():
    def loss(node, edge, schedule, labels):
        return TreeCRF(node, edge, schedule).log_prob(labels).sum()

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
    for batch, size in [(2, 5), (4, 7)]:
        node, edge, heads = random_batch(batch, size=size)
        inputs = (
            node.requires_grad_(),
            edge[0, 0].clone(),
            Schedule(heads),
            heads.clamp(max=2).long(),
        )
        with torch.compiler.set_stance("fail_on_recompile" if batch > 2 else "default"):
            value = compiled(*inputs)
        assert_close(torch.autograd.grad(value, node), torch.autograd.grad(loss(*inputs), node))
