import copy
import io
import pickle
from itertools import product

import pytest
import torch
from torch.distributions import Independent, kl_divergence
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.struct import Schedule, TreeCRF
from tests.struct.enumeration import (
    QUANTITIES,
    SCORES,
    Enumeration,
    gradients,
    random_batch,
    random_problem,
    random_scores,
)


@pytest.mark.parametrize("kind", SCORES)
def test_unobserved_nodes_are_summed_out(kind, path):
    for seed in range(4):
        node, edge, heads = random_problem("forest", kind, seed)
        truth = Enumeration(node, edge, heads)
        labels = torch.tensor(list(product(range(-1, node.shape[1]), repeat=len(node))))
        agree = ((labels[:, None] == truth.states) | (labels[:, None] < 0)).all(-1)
        kept = truth.scores.where(agree, -torch.inf).logsumexp(1)
        expected = kept - truth.log_partition if truth.possible else kept
        assert_close(TreeCRF(node, edge, heads).log_prob(labels), expected)


@pytest.mark.parametrize("kind", SCORES)
def test_given_labels_or_sets_equal_enumeration(kind, path):
    for seed in range(6):
        node, edge, heads = random_problem("forest", kind, seed)
        truth, crf = Enumeration(node, edge, heads), TreeCRF(node, edge, heads)
        labels = torch.randint(-2, node.shape[1], heads.shape)
        labels[labels == -2] = -100
        sets = torch.rand(node.shape) < 0.7
        for states, agree in [
            (labels, ((labels == truth.states) | (labels < 0)).all(-1)),
            (sets, (sets | ~truth.node_used).all((1, 2))),
        ]:
            kept = truth.scores.where(agree, -torch.inf)
            assert_close(crf.given(states).max, kept.max())
            assert_close(crf.given(states).score(truth.states), kept)
            assert_close(crf.log_prob(states).exp(), truth.probs[agree].sum())


def test_score_refuses_a_partial_assignment():
    inputs, states = random_batch(2), torch.zeros(2, 5).long()
    states[1, 3] = -1
    with pytest.raises(InputError, match=r"states\[1, 3\] is unknown.*given"):
        TreeCRF(*inputs).score(states)
    assert TreeCRF(*inputs, validate_args=False).score(states).isnan().tolist() == [False, True]
    with pytest.raises(InputError, match=r"states\[0\] is unknown"):
        TreeCRF(*random_batch()).score(torch.full((5,), -100))


@pytest.mark.parametrize("offset", [0, 1e6])
def test_float32_expectations_on_a_long_chain_equal_those_of_independent_nodes(offset):
    torch.manual_seed(0)
    node, other = (3 * torch.randn(2, 3000, 9) + offset).requires_grad_()
    p, q = (TreeCRF(x, torch.full((9, 9), offset), torch.arange(3000) - 1) for x in (node, other))
    ours, theirs = node.double().log_softmax(-1), other.double().log_softmax(-1)
    for found, expected in [
        (p.entropy(), -(ours.exp() * ours).sum()),
        (p.kl(q), (ours.exp() * (ours - theirs)).sum()),
        (p.marginals.square().sum(), ours.exp().square().sum()),
    ]:
        assert_close(found, expected.float())
        assert_close(gradients(found, node, other), gradients(expected, node, other))


def test_entropy_is_right_when_every_assignment_takes_a_huge_penalty():
    node, edge = torch.zeros(3, 2), -1e30 * (1 - torch.eye(2))
    node[0, 0] = node[1, 1] = -torch.inf
    entropy = TreeCRF(node, edge, torch.tensor([-1, 0, -1])).entropy()
    assert_close(entropy, torch.tensor(2.0).log())


@pytest.mark.parametrize("shared", [False, True])
def test_gradients_of_whole_and_partial_labels(shared, path):
    node, edge, heads = random_batch(2, size=3, states=2)
    labels = torch.tensor([[0, 1, 1], [-1, 0, -1], [1, 1, 0]])[:, None]
    inputs = node.requires_grad_(), (edge[0, 0] if shared else edge).requires_grad_()
    assert torch.autograd.gradcheck(lambda *x: TreeCRF(*x, heads).log_prob(labels), inputs)


@pytest.mark.parametrize("offset", [0, 1e3, 1e6, -1e6, 1e9])
@pytest.mark.parametrize("confidence", [1, 30])
def test_float32_log_prob_is_accurate_at_any_offset_and_never_positive(offset, confidence, path):
    torch.manual_seed(0)
    node, edge = (confidence * torch.randn(shape) + offset for shape in ((4, 512, 5), (5, 5)))
    heads = torch.arange(512) - 1
    exact = TreeCRF(node.double() - offset, edge.double() - offset, heads)
    states = exact.argmax
    log_prob = TreeCRF(node, edge, heads).log_prob(states)
    expected = exact.score(states) - exact.log_partition
    assert_close(log_prob.double(), expected, atol=2e-4, rtol=1e-6)
    certain = TreeCRF(node + 1e4 * torch.nn.functional.one_hot(states, 5), edge, heads)
    assert ((certain.log_prob(states) <= 0) & (certain.log_prob(states) > -2e-4)).all()


@pytest.mark.parametrize("kinds", [*product(["normal", "forbidden"], repeat=2), ("huge", "normal")])
def test_divergence_and_cross_entropy_equal_enumeration(kinds):
    for seed in range(12):
        node, edge, heads = random_problem("forest", kinds[0], seed)
        other = [random_scores(kinds[1], *x.shape) for x in (node, edge)]
        if seed % 2:  # forbid nothing that the first allows
            other = [
                y.where((y > -torch.inf) | (x == -torch.inf), 0)
                for x, y in zip((node, edge), other, strict=True)
            ]
        first, second = Enumeration(node, edge, heads), Enumeration(*other, heads)
        allowed = first.scores > -torch.inf
        expected = -(first.probs * (second.scores - second.log_partition))[allowed].sum()
        if (second.scores[allowed] == -torch.inf).any():
            expected = torch.tensor(torch.inf).double()
        inputs = [x.requires_grad_() for x in (node, edge, *other)]
        p, q = TreeCRF(*inputs[:2], heads), TreeCRF(*inputs[2:], heads)
        assert_close(p.cross_entropy(q), expected)
        assert_close(kl_divergence(p, q), expected - first.entropy)
        assert kl_divergence(p, p) == 0
        assert all(grad.isfinite().all() for grad in gradients(p.kl(q), *inputs))


def test_divergence_broadcasts_and_has_gradients():
    node, edge, heads = random_batch(2, size=3, states=2)

    def divergence(node, edge, other_node, other_edge):
        return TreeCRF(node, edge, heads).kl(TreeCRF(other_node, other_edge, heads))

    other = torch.randn(3, 1, 3, 2).double(), torch.randn(2, 2).double()
    assert torch.autograd.gradcheck(divergence, [x.requires_grad_() for x in (node, edge, *other)])
    assert_close(divergence(node, edge, *other)[1], divergence(node, edge, other[0][1], other[1]))
    zeros = torch.zeros(2, 2).double()
    assert_close(divergence(node, None, *other), divergence(node, zeros, *other))
    assert_close(divergence(node, None, other[0], None), divergence(node, zeros, other[0], zeros))


def test_divergence_refuses_other_trees():
    node, edge = torch.zeros(3, 2), torch.zeros(2, 2)
    chain = TreeCRF(node, edge, torch.tensor([-1, 0, 1]))
    with pytest.raises(InputError, match=r"differ at \[2\]"):
        chain.kl(TreeCRF(node, edge, torch.tensor([-1, 0, 0])))
    with pytest.raises(InputError, match=r"\[3, 2\] and \[3, 4\] do not match"):
        chain.kl(TreeCRF(torch.zeros(3, 4), None, torch.tensor([-1, 0, 1])))


def test_no_edge_scores_are_scores_of_zero(path):
    node, edge, heads = random_batch(3, kind="forbidden")
    absent, zeros = TreeCRF(node.requires_grad_(), None, heads), TreeCRF(node, edge.zero_(), heads)
    for name in QUANTITIES:
        assert_close(getattr(absent, name), getattr(zeros, name))
        values = (getattr(crf, name).nan_to_num(neginf=0) for crf in (absent, zeros))
        assert_close(*(gradients(value, node) for value in values))
    assert_close(absent.topk(3), zeros.topk(3))
    states = absent.sample((2,))
    assert_close(absent.log_prob(states), zeros.log_prob(states))
    assert TreeCRF(torch.zeros(1, 10**6), None, torch.tensor([-1])).log_partition.exp() > 999_990


@pytest.mark.parametrize("where", ["node", "edge"])
def test_a_nan_spoils_its_own_tree_and_no_other(where, path):
    node, edge, heads = random_batch(2)
    clean = TreeCRF(node.clone(), edge.clone(), heads)
    (node if where == "node" else edge)[0, heads[0].argmax(), 1] = torch.nan
    crf = TreeCRF(node, edge, heads)
    for name in ("max", "log_partition", "marginals", "max_marginals", "entropy"):
        assert getattr(crf, name)[0].isnan().all()
        assert_close(getattr(crf, name)[1], getattr(clean, name)[1])
    for states in (crf.argmax, crf.sample(), crf.topk(2)[1][1]):
        assert (states[0] == -1).all()
        assert (states[1] >= 0).all()
    for value in (crf.log_prob(clean.argmax), crf.topk(2)[0][0], crf.kl(clean), clean.kl(crf)):
        assert value.isnan().tolist() == [True, False]
    with pytest.raises(InputError, match=rf"{where}: NaN or \+inf at \[0, {heads[0].argmax()}\]"):
        TreeCRF(node, edge, heads, validate_args=True)


def test_validation_passes_over_padding_and_root_edges():
    node, edge = torch.zeros(3, 2), torch.zeros(3, 2, 2)
    node[2] = edge[0] = edge[2] = torch.nan
    assert TreeCRF(node, edge, torch.tensor([-1, 0, 9]), torch.tensor([1, 1, 0]), True).max == 0


def test_unchecked_states_out_of_range_score_nan(path):
    crf = TreeCRF(*random_batch(3), validate_args=False)
    states = torch.zeros(3, 5).long()
    states[:2, 0] = torch.tensor([10**12, -2])
    assert crf.score(states).isnan().tolist() == [True, True, False]
    assert crf.log_prob(states).isnan().tolist() == [True, True, False]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64, torch.bfloat16])
def test_masks_of_zero_and_one_and_small_integers(dtype):
    node, edge, _ = random_batch()
    heads, mask = torch.tensor([-1, 0, 1, 1, 7]), torch.arange(5) < 4
    crf, expected = TreeCRF(node, edge, heads, mask.to(dtype)), TreeCRF(node, edge, heads, mask)
    assert crf.max == expected.max
    assert crf.log_prob(crf.argmax.byte()) == expected.log_prob(crf.argmax)


def test_expand_and_independent():
    crf = TreeCRF(*random_batch(2, 1))
    wider = crf.expand((4, 2, 3))
    assert wider.batch_shape == (4, 2, 3)
    assert_close(wider.marginals, crf.marginals.expand(4, 2, 3, 5, 3))
    assert len(wider.sample()[:, 0].flatten(0, 1).unique(dim=0)) > 1
    with pytest.raises(InputError, match=r"cannot expand \[2, 1\] to \[3, 1\]"):
        crf.expand((3, 1))
    joint = Independent(crf, 2)
    assert_close(joint.entropy(), crf.entropy.sum())
    assert_close(joint.expand((3,)).log_prob(crf.mode), crf.log_prob(crf.mode).sum().expand(3))
    assert kl_divergence(joint, joint) == 0


def test_entropy_is_a_tensor_like_any_other():
    entropy = TreeCRF(torch.zeros(1, 2), None, torch.tensor([-1])).entropy
    assert (f"{entropy:.2f}", repr(entropy)) == ("0.69", "tensor(0.6931)")
    file = io.BytesIO()
    torch.save(entropy, file)
    file.seek(0)
    for other in (entropy(), entropy + 0, copy.deepcopy(entropy), torch.load(file)):
        assert type(other) is torch.Tensor
        assert other == entropy


def test_a_used_schedule_can_be_copied_and_pickled():
    node, edge, heads = random_batch(2)
    schedule = Schedule(heads)
    expected = TreeCRF(node, edge, schedule)
    assert expected.entropy.all()
    for other in (copy.deepcopy(schedule), pickle.loads(pickle.dumps(schedule))):
        assert torch.equal(other.heads, heads)
        assert torch.equal(TreeCRF(node, edge, other).max, expected.max)
