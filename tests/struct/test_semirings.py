import pytest
import torch
import torch_struct as ts
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.struct import TreeCRF
from tests.struct.enumeration import (
    SCORES,
    SHAPES,
    Enumeration,
    gradients,
    random_batch,
    random_problem,
)


class MinSemiring(ts.MaxSemiring):
    """A user's own: the lowest score, with a true infinity for its zero."""

    @staticmethod
    def sum(xs, dim=-1):
        return xs.min(dim).values

    @staticmethod
    def zero_(xs):
        return xs.fill_(torch.inf)


class AllRanks(ts.KMaxSemiring(3)):
    @staticmethod
    def unconvert(xs):
        return xs


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", SCORES)
def test_semirings_equal_enumeration_with_finite_gradients(shape, kind):
    for seed in range(4):
        node, edge, heads = random_problem(shape, kind, seed)
        truth = Enumeration(node, edge, heads)
        allowed = truth.scores > -torch.inf
        counting = TreeCRF(*(x.masked_fill(x.isfinite(), 1) for x in (node, edge)), heads)
        assert counting.reduce(ts.StdSemiring) == allowed.sum()
        crf = TreeCRF(node.requires_grad_(), edge.requires_grad_(), heads)
        for semiring, expected in [
            (ts.MaxSemiring, truth.max),
            (ts.KMaxSemiring(3), truth.max),
            (ts.LogSemiring, truth.log_partition),
            (ts.SampledSemiring, truth.log_partition),
            (ts.EntropySemiring, truth.entropy),
            (MinSemiring, truth.scores.where(allowed, torch.inf).min()),
        ]:
            value = crf.reduce(semiring)
            assert_close(value, expected)
            assert all(grad.isfinite().all() for grad in gradients(value, node, edge))
        assert_close(gradients(crf.reduce(ts.LogSemiring), node)[0], truth.marginals)

        sparse = crf.reduce(ts.SparseMaxSemiring)
        weights = gradients(sparse, node)[0]
        assert_close(weights.sum(-1), torch.full((len(node),), float(truth.possible)).double())
        assert not weights[truth.max_marginals == -torch.inf].any()
        # Each of the sums subtracts the norm of a point of the simplex.
        assert truth.max - len(node) - 1e-6 <= sparse <= truth.max + 1e-6


def test_a_padded_batch_with_shared_edges_under_inference_mode():
    node, edge, heads = random_batch(2, 3, kind="forbidden")
    mask = (heads[..., None] == torch.arange(5)).any(-2)
    node[~mask] = torch.nan
    with torch.inference_mode():
        crf = TreeCRF(node, edge[0, 0, 0], heads, mask)
        assert_close(crf.reduce(ts.LogSemiring), crf.log_partition)
        assert_close(crf.reduce(ts.EntropySemiring), crf.entropy)


def test_kmax_ranks_equal_topk_far_below_the_finite_zero_of_torch_struct():
    node, edge, heads = random_batch(4)
    crf = TreeCRF(node - 1e7, edge, heads)
    assert_close(crf.reduce(AllRanks), crf.topk(3)[0], rtol=0, atol=1e-6)


def test_gradients_of_the_sampled_semiring_are_samples():
    node, edge, heads = random_batch(size=4)
    copies = node.repeat(4000, 1, 1).requires_grad_()
    TreeCRF(copies, edge, heads).reduce(ts.SampledSemiring).sum().backward()
    assert copies.grad.unique().tolist() == [0, 1]
    assert_close(copies.grad.mean(0), Enumeration(node, edge, heads).marginals, atol=0.04, rtol=0)


def test_float32_entropy_does_not_drift_along_a_chain():
    crf = TreeCRF(torch.full((300, 2), 10.0), torch.zeros(2, 2), torch.arange(300) - 1)
    assert_close(crf.reduce(ts.EntropySemiring), 300 * torch.tensor(2).log())


def test_a_chain_agrees_with_torch_struct():
    edge = random_batch(3, size=6)[1].float()
    ours = TreeCRF(torch.zeros(6, 3), edge, torch.arange(6) - 1)
    for semiring in (ts.MaxSemiring, ts.LogSemiring, ts.EntropySemiring, ts.StdSemiring):
        theirs = ts.LinearChain(semiring).sum(edge[:, 1:].mT.clone())
        if semiring is ts.StdSemiring:
            ours = TreeCRF(torch.ones(6, 3), edge, torch.arange(6) - 1)
        assert_close(ours.reduce(semiring), theirs, atol=1e-3, rtol=1e-4)


class RepositoryLog:
    """The interface of torch-struct's repository, which has constants for `zero_` and `one_`."""

    zero, one = torch.tensor(-1e5), torch.tensor(-0.0)
    size, convert = ts.LogSemiring.size, ts.LogSemiring.convert
    unconvert, sum, mul = ts.LogSemiring.unconvert, ts.LogSemiring.sum, ts.LogSemiring.mul


class RepositoryKMax:
    zero, one = torch.full((3,), -1e5), torch.tensor([0, -1e5, -1e5])
    size, convert = AllRanks.size, AllRanks.convert
    unconvert, sum, mul = AllRanks.unconvert, AllRanks.sum, AllRanks.mul


def test_semirings_with_constants_for_zero_and_one():
    crf = TreeCRF(*random_batch(4, kind="forbidden"))
    assert_close(crf.reduce(RepositoryLog), crf.log_partition)
    assert_close(crf.reduce(RepositoryKMax), crf.reduce(AllRanks))


@pytest.mark.parametrize("semiring", [ts.KLDivergenceSemiring, ts.KMaxSemiring, "max"])
def test_what_is_not_a_semiring_over_one_model_is_refused(semiring):
    with pytest.raises(InputError, match="semiring: "):
        TreeCRF(*random_batch(2)).reduce(semiring)
