import copy
import re
from itertools import product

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


@pytest.mark.parametrize(
    ("tags", "well_formed"),
    [
        (["O", "B-X", "I-X", "B-Y", "I-Y"], r"(O|B-X(I-X)*|B-Y(I-Y)*)*"),
        (["O", "B-X", "I-X", "E-X", "S-X", "B", "E"], r"(O|S-X|B-X(I-X)*E-X|BE)*"),
    ],
)
def test_a_tagging_scheme_allows_exactly_the_well_formed_sequences(tags, well_formed):
    sequences = list(product(range(len(tags)), repeat=4))
    crf = CRFLayer.for_tags(tags).distribution(torch.zeros(4, len(tags)))
    expected = [bool(re.fullmatch(well_formed, "".join(tags[k] for k in z))) for z in sequences]
    assert crf.score(torch.tensor(sequences)).isfinite().tolist() == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CRFLayer.for_tags(["O", "NOUN"]), r"tags\[1\]: .* got 'NOUN'"),
        (lambda: CRFLayer.for_tags(["O", "B", "O"]), r"tags\[2\]: expected distinct"),
        (lambda: CRFLayer.for_tags(["O", "I-X"]), "'I-X' can never be used without 'B-X'"),
        (lambda: CRFLayer.for_tags(["S-X", "B-X"]), "without 'E-X'"),
        (lambda: CRFLayer(2, [(0, 1), (1, 0)]), r"expected bool \[2, 2\], got torch.int64"),
        (lambda: CRFLayer(2, allowed_roots=[True]), r"allowed_roots: expected bool \[2\]"),
    ],
)
def test_bad_rules_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("optimizer", [torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_forbidden_transition_stays_so_under_weight_decay(optimizer, by_hand):
    allowed = torch.tensor([[True, False], [True, True]])
    layer = CRFLayer(2, None if by_hand else allowed)
    if by_hand:
        layer.transitions.data[0, 1] = -torch.inf
    emissions, steps = (
        torch.tensor([[9.0, 0], [0, 5]]),
        optimizer(layer.parameters(), lr=0.5, weight_decay=0.5),
    )
    for _ in range(10):
        steps.zero_grad()
        layer(emissions, torch.tensor([0, 0])).backward()
        steps.step()
    restored = CRFLayer(2, None if by_hand else allowed)
    restored.load_state_dict(layer.state_dict())
    assert restored.transitions.isfinite().all()
    assert restored.decode(emissions).tolist() == [0, 0]
    assert restored(emissions, torch.tensor([0, 1])) == torch.inf


def test_torch_func_differentiates_through_it(layer):
    emissions, labels = torch.randn(4, 3).double().requires_grad_(), torch.tensor([2, 0, -100, 1])
    expected = torch.autograd.grad(layer(emissions, labels), emissions)[0]
    assert_close(torch.func.grad(layer)(emissions, labels), expected)


def test_sets_of_labels_add_up_their_probabilities(layer):
    emissions, sets = torch.randn(2, 3).double(), torch.tensor([[1, 0, 1], [0, 1, 0]]).bool()
    each = layer(emissions, torch.tensor([[0, 1], [2, 1]]), reduction="none")
    assert_close(layer(emissions, sets), -(-each).logsumexp(0))


def test_a_layer_made_on_the_meta_device_comes_out_like_any_other():
    tags = ["O", "B", "I"]
    expected = CRFLayer.for_tags(tags).state_dict()
    with torch.device("meta"):
        layer, without_data = CRFLayer.for_tags(tags), CRFLayer(2, torch.eye(2).bool())
    for each in (copy.deepcopy(layer), layer):
        assert_close(each.to_empty(device="cpu").state_dict(), expected)
    assert type(layer.root) is torch.nn.Parameter
    for tensor in layer.state_dict().values():
        tensor.fill_(1)
    layer.reset_parameters()
    assert_close(layer.state_dict(), expected)
    with pytest.raises(InputError, match="made on the meta device"):
        without_data.to_empty(device="cpu")
