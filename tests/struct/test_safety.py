"""No sequence of calls reaches freed or retyped memory, or mixes old scores with new."""

import copy
import pickle
import random
import subprocess
import sys
from contextlib import suppress

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.struct import CRFLayer, Schedule, TreeCRF
from tests.struct.enumeration import QUANTITIES, Enumeration, gradients, random_batch


@pytest.mark.parametrize("seed", range(30))
def test_any_sequence_gives_the_first_scores_results_or_a_refusal(seed):
    node, edge, heads = random_batch(size=4, seed=seed)
    truth, choose = Enumeration(node, edge, heads), random.Random(seed).choice
    scores = nn.ParameterList([node, edge])
    schedule = pickle.loads(pickle.dumps(Schedule(heads)))
    crf, changed = TreeCRF(*scores, schedule), False
    harmless = [
        schedule.table.share_memory_,  # as sending it to another process does
        scores.share_memory,
        heads.zero_,
        lambda: [torch.full((size,), 10**9, dtype=torch.int32) for size in range(64)],
    ]
    changes = [scores.half, scores.float, lambda: nn.init.normal_(choose(scores))]
    for _ in range(12):
        if choose(range(8)):
            choose(harmless)()
        elif not changed:
            changed = choose(changes)() is not None
        name = choose(QUANTITIES)
        with suppress(*[InputError] * changed), torch.set_grad_enabled(choose([True, False])):
            assert_close(getattr(crf, name), getattr(truth, name))


def test_a_schedule_in_use_survives_the_move_to_shared_memory():
    heads = (torch.arange(300) - 1).repeat(10_000, 1)  # so large that its memory is unmapped
    schedule, node = pickle.loads(pickle.dumps(Schedule(heads))), torch.ones(300, 1)
    assert (TreeCRF(node, None, schedule).max == 300).all()
    schedule.table.share_memory_()
    assert (TreeCRF(node, None, schedule).max == 300).all()


def test_after_a_change_kept_results_stay_and_others_are_refused():
    node, edge, heads = random_batch(2)
    crf = TreeCRF(node, edge, heads)
    best, copied = crf.max.clone(), copy.deepcopy(crf)
    edge.neg_()
    assert torch.equal(crf.max, best)
    assert_close(copied.score(copied.argmax), best)
    labels = copied.argmax
    for read in (
        lambda: crf.argmax,
        lambda: crf.log_prob(labels),
        lambda: crf.given(labels),
        lambda: crf.expand((3, 2)),
        lambda: copied.kl(crf),
    ):
        with pytest.raises(InputError, match="changed in place"):
            read()


@pytest.mark.parametrize("change", [nn.Module.half, nn.Module.double, CRFLayer.reset_parameters])
def test_a_distribution_outlives_changes_to_its_layer(change):
    layer, emissions = CRFLayer(3), torch.randn(2, 4, 3)
    nn.init.normal_(layer.transitions)
    expected, crf = layer.distribution(emissions).marginals, layer.distribution(emissions)
    change(layer)
    assert torch.equal(crf.marginals, expected)


@pytest.mark.parametrize("data", [torch.zeros(3, 3).half(), torch.zeros(5, 3, 3).double()])
def test_a_parameter_replaced_before_the_backward_pass_is_refused(data):
    node, edge, heads = random_batch()
    edge = nn.Parameter(edge[0])
    value = TreeCRF(node, edge, heads).log_partition
    edge.data = data
    with pytest.raises(InputError, match="changed in place"):
        value.backward()


@pytest.mark.parametrize("which", [0, 1])
def test_scores_whose_storage_was_freed_are_refused(which):
    inputs = random_batch()
    inputs[which].untyped_storage().resize_(0)  # as sharded training does between steps
    with pytest.raises(InputError, match="storage was freed"):
        TreeCRF(*inputs).log_partition.item()


def test_no_samples_have_no_gradient():
    node, edge, heads = random_batch(2)
    crf = TreeCRF(node.requires_grad_(), edge, heads)
    assert not gradients(crf.log_prob(crf.sample((0,))), node)[0].any()


@pytest.mark.slow
def test_a_thread_may_outlive_the_main_one():
    script = """
import threading, torch
from mc_latent import TreeCRF
def late():
    threading.main_thread().join()
    torch.set_num_threads(2)
    print(TreeCRF(torch.ones(64, 9, 99), torch.zeros(99, 99), torch.arange(9) - 1).max.sum().item())
threading.Thread(target=late).start()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "576.0\n", result.stderr
