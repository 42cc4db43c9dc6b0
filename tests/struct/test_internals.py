"""Each private name of torch, by what it has to do."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.flop_counter import FlopCounterMode

from mc_latent.struct import internals


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_each_way_of_watching_operations_is_noticed():
    seen = []

    def note(x):
        seen.append(internals.is_traced(x))
        return x.sum()

    x = torch.ones(2)
    note(x)
    torch.vmap(note)(x)
    with forward_ad.dual_level():
        note(x)
    with FlopCounterMode(display=False):
        note(x)
    torch.jit.trace(note, x, check_trace=False)
    assert seen == [False, True, True, True, True]


def test_a_batched_gradient_has_no_memory():
    x, seen = torch.ones(2, requires_grad=True), []
    y = 2 * x
    y.register_hook(lambda gradient: seen.append(internals.has_memory(gradient)))
    torch.autograd.grad(y, x, torch.ones(2), retain_graph=True)
    torch.autograd.grad(y, x, torch.eye(2), is_grads_batched=True)
    assert seen == [True, False]


def test_a_stamp_changes_with_the_values():
    x = torch.ones(2)
    before = internals.stamp(x)
    assert internals.stamp(x) == before != internals.stamp(x.add_(1))


@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward", "full_backward_pre"])
def test_each_kind_of_hook_is_noticed(kind):
    module = torch.nn.Identity()
    with getattr(module, f"register_{kind}_hook")(print):
        assert internals.has_hooks(module)
    assert not internals.has_hooks(module)


def test_the_default_for_validation_is_read():
    for wanted in False, True:
        torch.distributions.Distribution.set_default_validate_args(wanted)
        assert internals.validates_by_default() is wanted
