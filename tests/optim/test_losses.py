import pytest
import torch
from torch.nn.functional import cross_entropy, one_hot
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.optim import margin_loss, marginal_likelihood_loss, perceptron_loss

LOSSES = [perceptron_loss, margin_loss, marginal_likelihood_loss]


def value_and_gradient(loss, scores, answer, **options):
    scores = scores.clone().requires_grad_()
    value = loss(scores, answer, reduction="none", **options)
    return value, torch.autograd.grad(value.sum(), scores)[0]


@pytest.fixture
def tied():
    torch.manual_seed(0)
    return torch.randint(3, (5, 20, 4)).double(), torch.randint(4, (5, 20))


def test_the_perceptron_updates_against_the_first_best_option(tied):
    scores, answer = tied
    guess = torch.tensor([[row.index(max(row)) for row in rows] for rows in scores.tolist()])
    value, gradient = value_and_gradient(perceptron_loss, scores, answer)
    difference = (one_hot(guess, 4) - one_hot(answer, 4)).double()
    assert torch.equal(gradient, difference)
    assert torch.equal(value, (scores * difference).sum(-1))
    assert gradient[value == 0].any()


def test_the_margin_loss_is_the_hinge_on_the_best_wrong_option(tied):
    scores, answer = tied
    right = one_hot(answer, 4).bool()
    lead = scores[right].view(5, 20) - scores.masked_fill(right, -torch.inf).amax(-1)
    value, gradient = value_and_gradient(margin_loss, scores, answer, margin=1.5)
    assert_close(value, (1.5 - lead).relu())
    assert_close(gradient[right].view(5, 20), -(lead < 1.5).double())


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_the_marginal_likelihood_is_cross_entropy(tied, reduction):
    expected = cross_entropy(tied[0].mT, tied[1], reduction=reduction)
    assert_close(marginal_likelihood_loss(*tied, reduction=reduction), expected)


@pytest.mark.parametrize("loss", LOSSES)
def test_padded_options_change_nothing(loss, tied):
    scores, answer = tied
    padded = torch.nn.functional.pad(scores, (1, 1), value=-torch.inf)
    value, gradient = value_and_gradient(loss, padded, answer + 1)
    assert_close((value, gradient[..., 1:-1]), value_and_gradient(loss, scores, answer))
    assert not gradient[..., [0, -1]].any()


@pytest.mark.parametrize("loss", LOSSES)
def test_an_impossible_answer_has_infinite_loss_and_no_gradient(loss):
    scores = torch.tensor([[-torch.inf, 1.0], [-torch.inf, -torch.inf]])
    value, gradient = value_and_gradient(loss, scores, torch.tensor([0, 0]))
    assert value.tolist() == [torch.inf] * 2
    assert not gradient.any()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("answer", "reduction", "message"),
    [
        ([0, 3], "mean", "indices in 0..2"),
        ([0, -1], "mean", "indices in 0..2"),
        ([0], "mean", r"got \[2, 3\] and torch.int64 \[1\]"),
        ([0.0, 1.0], "mean", "torch.float32"),
        ([0, 1], "max", "got 'max'"),
    ],
)
def test_bad_input_is_named(loss, answer, reduction, message):
    with pytest.raises(InputError, match=message):
        loss(torch.zeros(2, 3), torch.tensor(answer), reduction=reduction)


def test_a_negative_margin_is_refused(tied):
    with pytest.raises(InputError, match="got -1"):
        margin_loss(*tied, margin=-1)
