import pytest
import torch
from torch.testing import assert_close

from mc_latent.struct import TreeCRF
from mc_latent.struct.general import passes
from tests.struct.enumeration import (
    QUANTITIES,
    SCORES,
    SHAPES,
    Enumeration,
    gradients,
    random_batch,
    random_problem,
)

pytestmark = pytest.mark.usefixtures("path")


@pytest.fixture(params=[(shape, kind) for shape in SHAPES for kind in SCORES], ids="-".join)
def problems(request):
    cases = []
    for seed in range(8):
        node, edge, heads = random_problem(*request.param, seed)
        truth = Enumeration(node, edge, heads)
        inputs = node.requires_grad_(), edge.requires_grad_()
        cases.append((TreeCRF(*inputs, heads), truth, inputs))
    return cases


@pytest.mark.parametrize("tracked", [False, True])
def test_every_quantity_equals_enumeration(problems, tracked):
    for crf, truth, _ in problems:
        with torch.set_grad_enabled(tracked):
            for name in QUANTITIES:
                assert_close(getattr(crf, name), getattr(truth, name))
            assert_close(crf.score(truth.states), truth.scores)
            assert_close(crf.log_prob(truth.states).exp(), truth.probs)
            assert_close(crf.score(crf.argmax), truth.max)


def test_gradients_are_the_argmax_and_the_marginals(problems):
    for crf, truth, inputs in problems:
        best = truth.index(crf.argmax)
        used = truth.node_used[best], truth.edge_used[best]
        assert_close(gradients(crf.max, *inputs), [x.double() * truth.possible for x in used])
        assert_close(gradients(crf.log_partition, *inputs), (truth.marginals, truth.edge_marginals))


def test_no_gradient_is_nan(problems):
    for crf, truth, inputs in problems:
        values = [getattr(crf, name) for name in QUANTITIES]
        for value in [*values, crf.log_prob(truth.states), crf.topk(4)[0]]:
            if value.requires_grad:
                assert all(grad.isfinite().all() for grad in gradients(value, *inputs))


@pytest.mark.parametrize("k", [1, 5, 250])
def test_topk_is_sorted_distinct_and_complete(problems, k):
    for crf, truth, _ in problems:
        scores, states = crf.topk(k)
        expected = torch.cat([truth.scores, torch.full((k,), -torch.inf)]).topk(k).values
        assert_close(scores, expected)
        assert_close(crf.score(states), expected)
        assert (scores[:-1] >= scores[1:]).all()
        found = scores.isfinite()
        assert len(set(map(tuple, states[found].tolist()))) == found.sum()
        assert (states[~found] == -1).all()
        assert not truth.possible or torch.equal(states[0], crf.argmax)


def test_samples_follow_the_joint_distribution(problems):
    for crf, truth, _ in problems[:4]:
        samples = crf.sample((4000,))
        frequency = (samples[:, None] == truth.states).all(-1).double().mean(0)
        assert frequency.sum() == pytest.approx(1)
        if truth.possible:
            spread = (truth.probs * (1 - truth.probs) / 4000).sqrt()
            assert ((frequency - truth.probs).abs() <= 5 * spread + 1e-3).all()
            assert frequency[truth.scores == -torch.inf].sum() == 0


def test_ties_go_to_the_lowest_state_from_the_root_down():
    disagree = 1 - torch.eye(3)
    crf = TreeCRF(torch.zeros(4, 3), disagree, torch.tensor([1, 3, 3, -1]))
    assert crf.argmax.tolist() == [0, 1, 1, 0]


def test_one_impossible_component_rules_out_its_forest_and_no_other():
    node = torch.zeros(2, 3, 2)
    node[0, 2] = -torch.inf
    crf = TreeCRF(node.requires_grad_(), torch.zeros(2, 2), torch.tensor([-1, 0, -1]))
    assert crf.max.tolist() == [-torch.inf, 0]
    assert crf.marginals.flatten(1).tolist() == [[0] * 6, [0.5] * 6]
    for name in ("max", "log_partition", "marginals", "entropy"):
        assert not gradients(getattr(crf, name), node)[0][0].any()


@pytest.mark.parametrize("scale", [1, 8, 20, 60, 1e3])
@pytest.mark.parametrize("states", [3, 33])
def test_float32_is_right_inside_and_outside_the_range_of_exp(scale, states):
    for seed in range(6):
        node, edge, heads = random_batch(size=2, states=states, seed=seed)
        node, edge = (
            (3 * scale * node).round(),
            (scale * edge).round().clamp(max=24 + seed % 2 * 99),
        )
        truth = Enumeration(node, edge, heads)
        node = node.float().requires_grad_()
        crf = TreeCRF(node, edge.float(), heads)
        for name in QUANTITIES:
            assert_close(getattr(crf, name), getattr(truth, name).float(), atol=3e-5, rtol=1e-5)
        assert gradients(crf.marginals, node)[0].isfinite().all()


@pytest.mark.parametrize("name", QUANTITIES)
@pytest.mark.parametrize("offset", [0, -100])
def test_gradcheck(name, offset):
    node, edge, heads = random_batch(2, size=4, states=2)
    inputs = node.requires_grad_(), (edge + offset).requires_grad_()
    assert torch.autograd.gradcheck(lambda *x: getattr(TreeCRF(*x, heads), name), inputs)


@pytest.mark.parametrize("kind", ["normal", "forbidden"])
@pytest.mark.parametrize("shared", [False, True])
def test_second_derivatives_of_log_partition(kind, shared, monkeypatch):
    monkeypatch.setattr(passes, "CPU_BLOCK", 18)
    node, edge, heads = random_batch(2, size=4, kind=kind, seed=1)
    inputs = node.requires_grad_(), (edge[:, :1] if shared else edge).clone().requires_grad_()

    def log_partition(node, edge):
        return TreeCRF(node, edge, heads).log_partition

    assert torch.autograd.gradgradcheck(log_partition, inputs, fast_mode=True)


def test_a_chain_of_5000_nodes_keeps_float32_marginals_precise():
    torch.manual_seed(0)
    node = torch.randn(5000, 3) + 50
    crf = TreeCRF(node, torch.ones(3, 3), torch.arange(5000) - 1)
    assert (crf.argmax == node.argmax(-1)).float().mean() > 0.99
    assert_close(crf.max, node.amax(-1).sum() + 4999, atol=0, rtol=1e-5)
    assert_close(crf.marginals, node.softmax(-1), atol=1e-4, rtol=0)
    assert_close(crf.log_partition, node.logsumexp(-1).sum() + 4999, atol=0, rtol=1e-5)
