import pytest
import torch
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.struct import CRFLayer
from tests.struct.enumeration import Enumeration


@pytest.fixture
def layer():
    torch.manual_seed(0)
    layer = CRFLayer(3).double()
    for weight in layer.parameters():
        weight.data.normal_()
    return layer


@pytest.mark.parametrize(("heads", "leaves"), [(None, [3]), ([1, -1, 1, 2], [0, 3])])
def test_loss_and_decode_equal_enumeration(layer, heads, leaves):
    emissions, labels = torch.randn(4, 3).double(), torch.tensor([2, 0, 0, 1])
    tree = torch.tensor(heads or [-1, 0, 1, 2])
    node = emissions.clone()
    node[tree < 0] += layer.root
    node[leaves] += layer.leaf
    truth = Enumeration(node, layer.transitions.expand(4, 3, 3), tree)
    assert_close(layer(emissions, labels, heads and tree), -truth.probs[truth.index(labels)].log())
    assert torch.equal(layer.decode(emissions, heads and tree), truth.states[truth.scores.argmax()])


def test_a_chain_passes_over_padding_wherever_it_is(layer):
    mask = torch.tensor([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [0, 1, 0, 0, 1]])
    emissions, labels = (
        torch.randn(3, 5, 3).double(),
        torch.randint(3, (3, 5)).where(mask > 0, -100),
    )
    losses, best = (
        layer(emissions, labels, mask=mask, reduction="none"),
        layer.decode(emissions, mask=mask),
    )
    for n, real in enumerate(mask.bool()):
        assert_close(losses[n], layer(emissions[n, real], labels[n, real]))
        assert torch.equal(best[n, real], layer.decode(emissions[n, real]))
    assert_close(layer(emissions, labels, mask=mask), losses.mean())
    assert_close(layer(emissions, labels, mask=mask, reduction="sum"), losses.sum())


def test_it_learns_a_pattern_that_the_emissions_lack():
    layer, emissions, labels = CRFLayer(3), torch.zeros(5, 3), torch.tensor([1, 2, 0, 1, 2])
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.5)
    for _ in range(10):
        optimizer.zero_grad()
        layer(emissions, labels).backward()
        optimizer.step()
    assert torch.equal(layer.decode(emissions), labels)


def test_bad_input_is_named(layer):
    with pytest.raises(InputError, match=r"expected \[..., N, 3\], got torch.float32 \[2, 4\]"):
        layer.decode(torch.zeros(2, 4))
    with pytest.raises(InputError, match=r"got \[2, 3\]"):
        layer.decode(torch.zeros(2, 3), torch.tensor([-1, 0, 0]))
    with pytest.raises(InputError, match="got 'average'"):
        layer(torch.zeros(2, 3), torch.zeros(2).long(), reduction="average")
