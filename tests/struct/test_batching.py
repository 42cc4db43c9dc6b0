from unittest.mock import patch

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from mc_latent.errors import InputError
from mc_latent.struct import Schedule, TreeCRF
from mc_latent.struct.general import passes
from tests.struct.enumeration import QUANTITIES, Enumeration, gradients, random_batch

pytestmark = pytest.mark.usefixtures("path")


@pytest.fixture(params=[18, 1 << 18], ids=["blocks", "whole"])
def block(request, monkeypatch):
    monkeypatch.setattr(passes, "CPU_BLOCK", request.param)


@pytest.mark.parametrize("batch", [(), (1,), (5,), (2, 3), (2, 1, 2)])
@pytest.mark.parametrize("chains", [False, True])
def test_a_batch_gives_what_its_trees_give_alone(batch, chains, block):
    node, edge, heads = random_batch(*batch, size=4, kind="normal" if chains else "forbidden")
    if chains:
        heads = (torch.arange(4) - 1).expand_as(heads)
    crf = TreeCRF(node, edge, heads)
    assert (crf.batch_shape, crf.event_shape) == (batch, (4,))
    assert crf.sample((2, 3)).shape == (2, 3, *batch, 4)
    for index in torch.ones(batch).nonzero().tolist():
        at = tuple(index)
        truth = Enumeration(node[at], edge[at], heads[at])
        for name in QUANTITIES:
            assert_close(getattr(crf, name)[at], getattr(truth, name))
        assert_close(crf.topk(3)[0][:, *at], truth.scores.topk(3).values)
    assert_close(crf.score(crf.argmax), crf.max)


@pytest.mark.parametrize("junk", [torch.nan, torch.inf, -torch.inf, 1e30])
@pytest.mark.parametrize("kind", ["normal", "ties", "forbidden"])
def test_padding_and_root_edges_change_no_value_or_gradient(junk, kind):
    node, edge, heads = random_batch(3, kind=kind)
    kept = torch.stack([torch.randperm(8)[:5].sort().values for _ in range(3)])
    at = torch.arange(3)[:, None], kept
    mask = torch.zeros(3, 8, dtype=torch.bool).index_put(at, torch.tensor(True))
    moved = kept.gather(1, heads.clamp(min=0)).where(heads >= 0, -1)
    inputs = node.requires_grad_(), edge.requires_grad_()
    padded_inputs = (
        node.new_full((3, 8, 3), junk).index_put(at, node),
        edge.new_full((3, 8, 3, 3), junk).index_put(
            at, edge.where(heads[..., None, None] >= 0, junk)
        ),
    )
    plain = TreeCRF(*inputs, heads)
    padded = TreeCRF(*padded_inputs, torch.randint(-9, 99, (3, 8)).index_put(at, moved), mask)

    for name in QUANTITIES:
        expected, value = getattr(plain, name), getattr(padded, name)
        assert all(grad[~mask].eq(0).all() for grad in gradients(value, *padded_inputs))
        if value.ndim > 1:
            assert (value[~mask] == (-torch.inf if name == "max_marginals" else 0)).all()
            value = value[at]
        assert_close(value, expected, rtol=0, atol=0)
        assert_close(gradients(value, *inputs), gradients(expected, *inputs))
    assert torch.equal(padded.argmax[at], plain.argmax)
    assert torch.equal(padded.topk(4)[1][:, *at], plain.topk(4)[1])
    assert_close(padded.score(padded.argmax.where(mask, 77)), plain.max)
    for states in (padded.argmax, padded.sample(), padded.topk(2)[1][1]):
        assert (states[~mask] == -1).all()


@pytest.mark.parametrize(("batch", "size"), [(2, 3), (0, 3), (2, 0)])
def test_a_tree_without_nodes_has_one_assignment_that_scores_zero(batch, size):
    node, heads = torch.full((batch, size, 2), torch.nan), torch.zeros(batch, size).long()
    crf = TreeCRF(node.requires_grad_(), torch.zeros(2, 2), heads, heads > 0)
    for value in (crf.max, crf.log_partition, crf.entropy, crf.log_prob(crf.sample())):
        assert value.tolist() == [0] * batch
    assert crf.topk(2)[0].tolist() == [[0] * batch, [-torch.inf] * batch]
    assert crf.max_marginals.shape == crf.marginals.shape == node.shape
    assert not gradients(crf.max + crf.log_partition, node)[0].any()


@pytest.mark.parametrize("edge_shape", [(), (1,), (5,), (2, 1, 1), (3, 5), (2, 3, 1), (2, 3, 5)])
@pytest.mark.parametrize(("node_batch", "heads_batch"), [((2, 3), (2, 1)), ((2, 1), (3,))])
def test_broadcasting_equals_copying(edge_shape, node_batch, heads_batch, block):
    heads = random_batch(*heads_batch)[2]
    node = torch.randn(*node_batch, 5, 3, dtype=torch.float64, requires_grad=True)
    edge = torch.randn(*edge_shape, 3, 3, dtype=torch.float64).mT.requires_grad_()
    copies = node.expand(2, 3, 5, 3), edge.expand(2, 3, 5, 3, 3).clone(), heads.expand(2, 3, 5)
    shared, copied = TreeCRF(node, edge, heads), TreeCRF(*copies)
    expanded = TreeCRF(node.detach(), edge.detach().expand(2, 3, 5, 3, 3), heads)
    for name in QUANTITIES:
        value, expected = getattr(shared, name), getattr(copied, name)
        assert_close(value, expected)
        assert_close(getattr(expanded, name), expected)
        assert_close(gradients(value, node, edge), gradients(expected, node, edge))
    assert_close(shared.topk(3), copied.topk(3))


def test_states_broadcast_with_the_batch():
    node, edge, heads = random_batch(1, size=3)
    crf, truth = TreeCRF(node, edge, heads), Enumeration(node[0], edge[0], heads[0])
    assert_close(crf.score(truth.states), truth.scores)
    assert_close(crf.log_prob(truth.states.view(3, 9, 3)).exp(), truth.probs.view(3, 9))
    assert crf.support.check(crf.mode)
    assert not crf.support.check(crf.mode + 3)


class Watch(TorchDispatchMode):
    """Counts tensor calls and reads of a value, and notes the largest storage made."""

    calls = reads = largest = 0

    def __enter__(self):
        # Or all would be hidden inside the custom operator.
        self.patch = patch("torch._C._len_torch_dispatch_stack", lambda: 0)
        super().__enter__()
        self.patch.start()
        return self

    def __exit__(self, *error):
        self.patch.stop()
        return super().__exit__(*error)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.calls += 1
        self.reads += not isinstance(result, torch.Tensor | list | tuple)
        if isinstance(result, torch.Tensor):
            self.largest = max(self.largest, result.untyped_storage().nbytes())
        return result


@pytest.mark.parametrize("edge_shape", [(), (16, 1)])
@pytest.mark.parametrize("scale", [1, 100])
def test_shared_edges_are_never_expanded(edge_shape, scale):
    node = torch.randn(16, 64, 64, requires_grad=True)
    edge = (scale * torch.randn(*edge_shape, 64, 64)).requires_grad_()
    star = torch.tensor([-1] + [0] * 63)
    expanded_bytes = 4 * 16 * 64**3
    saved = {}

    def note(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with Watch() as watch, torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        crf = TreeCRF(node, edge, star)
        (crf.max + crf.log_partition + crf.entropy + crf.max_marginals.sum()).sum().backward()
        assert TreeCRF(node, edge.detach().expand(16, 64, 64, 64), star).argmax.shape == (16, 64)
    assert watch.largest <= expanded_bytes / 16
    assert sum(saved.values()) <= expanded_bytes / 4


def test_calls_depend_on_the_depth_alone_and_no_value_is_read():
    def watch(batch, size):
        node, heads = torch.zeros(batch, size, 2), torch.arange(size) - 1
        with Watch() as seen:
            crf = TreeCRF(node, torch.zeros(size, 2, 2), heads)
            for name in QUANTITIES:
                getattr(crf, name)
            crf.sample(), crf.topk(2)
        return seen

    assert watch(2, 5).calls == watch(50, 5).calls
    assert watch(2, 5).reads == watch(2, 50).reads == 0


def test_a_schedule_serves_any_batch_shape_and_outlives_its_heads():
    node, edge, heads = random_batch(4, 3)
    reused = Schedule(heads[0]).to("cpu")
    expected = TreeCRF(node, edge, heads[0]).max
    assert_close(TreeCRF(node, edge, reused).max, expected)
    assert_close(TreeCRF(node[1], edge[1], reused).max, expected[1])
    heads.zero_()
    assert_close(TreeCRF(2 * node, 2 * edge, reused).max, 2 * expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"heads": torch.tensor([-1, 2, 1])}, r"heads\[1\] = 2 leads into a cycle"),
        ({"heads": torch.tensor([[-1, 0, 0], [0, 0, 0]])}, r"heads\[1, 0\] = 0 leads into a cycle"),
        ({"heads": torch.tensor([-1, 3, 0])}, r"heads\[1\] = 3 is outside -1..2"),
        ({"heads": torch.tensor([-2, 0, 0])}, r"heads\[0\] = -2 is outside"),
        ({"heads": torch.zeros(3)}, r"got torch.float32 \[3\]"),
        ({"heads": [-1, 0, 1]}, "got list"),
        ({"heads": torch.full((5, 3), -1)}, r"node \[2, 3, 4\], edge \[4, 4\], heads \[5, 3\]"),
        ({"mask": torch.tensor([True, False, True])}, r"heads\[2\] = 1 points at padding"),
        ({"mask": torch.tensor([1, 0.5, 1])}, r"mask\[1\] = 0.5 is neither 0 nor 1"),
        ({"mask": [1, 1, 1]}, "mask: .* got list"),
        ({"mask": torch.ones(2).bool()}, r"mask: .* got torch.bool \[2\]"),
        ({"heads": torch.full((2, 3), -1), "mask": torch.ones(5, 3).bool()}, r"shape \[5, 3\]"),
        ({"heads": Schedule(torch.full((3,), -1)), "mask": torch.ones(3).bool()}, "has its own"),
        ({"node": torch.zeros(2, 5, 4)}, r"node: .* got \[2, 5, 4\]"),
        ({"node": torch.zeros(3, 0)}, "K > 0"),
        ({"node": [[0.0]]}, "got list"),
        ({"edge": torch.zeros(3, 4, 5)}, r"edge: .* got \[3, 4, 5\]"),
        ({"edge": torch.zeros(2, 4, 4)}, r"edge: .* got \[2, 4, 4\]"),
        ({"edge": torch.zeros(4, 4, device="meta")}, "node is on cpu but edge is on meta"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"node": torch.zeros(2, 3, 4), "edge": torch.zeros(4, 4), "heads": torch.arange(3) - 1}
    with pytest.raises(InputError, match=message):
        TreeCRF(**good | change)


def test_bad_states_and_k_are_named():
    crf = TreeCRF(*random_batch(2))
    for states, message in [
        (torch.full((2, 5), 3), "expected 0..2, got 3"),
        (torch.full((2, 5), -2), "got -2"),
        (torch.zeros(2, 5), "got torch.float32"),
        (torch.zeros(3, 5).long(), r"got torch.int64 \[3, 5\]"),
    ]:
        with pytest.raises(InputError, match=message):
            crf.score(states)
    with pytest.raises(InputError, match="got 0"):
        crf.topk(0)
