"""The kernels on sizes beyond enumeration, against the tensor recurrence; threads and the cache."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

from mc_latent.struct import TreeCRF, eager
from mc_latent.struct.cpu import launch
from tests.struct.enumeration import gradients, random_batch

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def results(node, edge, heads, labels):
    crf = TreeCRF(node, edge, heads)
    other = TreeCRF(node / 2, edge if edge is None else edge / 3, heads)
    values = [crf.max, crf.log_partition, crf.log_prob(labels)]
    values += [crf.marginals, crf.entropy(), crf.kl(other)]
    inputs = [node] if edge is None else [node, edge]
    values += [gradients(value, *inputs) for value in values]
    return [*values, crf.argmax, crf.max_marginals, crf.edge_marginals]


def problem(states, kind, edges, trees=3):
    node, edge, heads = random_batch(trees, size=6, states=states, kind=kind)
    edge = {"own": edge, "shared": edge[0, 0], "none": None}[edges]
    labels = TreeCRF(node, edge, heads).sample((2,))
    labels[1, :, ::2] = -1
    return node.requires_grad_(), edge if edge is None else edge.requires_grad_(), heads, labels


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("states", [4, 5, 8, 9, 13, 16, 17, 45, 170])
@pytest.mark.parametrize(
    ("kind", "edges"), [("normal", "own"), ("ties", "shared"), ("huge", "own"), ("normal", "none")]
)
def test_every_width_of_row(device, states, kind, edges, monkeypatch):
    node, edge, heads, labels = problem(states, kind, edges, trees=2)
    moved = node.to(device), edge if edge is None else edge.to(device)
    found = results(*moved, heads, labels)
    monkeypatch.setattr(eager, "backend_for", lambda node, edge: None)
    assert_close(found, results(node, edge, heads, labels), check_device=False)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("states", "edges"), [(512, "shared"), (513, "own"), (8192, "none")])
def test_cuda_at_the_largest_rows_of_its_kernel(states, edges):
    node, heads = torch.randn(2, 3, states, dtype=torch.float64), torch.tensor([1, -1, 1])
    shape = {"own": (2, 3, states, states), "shared": (states, states), "none": None}[edges]
    edge = shape and torch.randn(shape, dtype=torch.float64).requires_grad_()
    on_cuda = TreeCRF(node.requires_grad_().cuda(), shape and edge.cuda(), heads)
    found, expected = (
        [crf.argmax, gradients(crf.max + crf.log_prob(heads), *[node, edge][: 1 + bool(shape)])]
        for crf in (on_cuda, TreeCRF(node, edge, heads))
    )
    assert_close(found, expected, check_device=False)


@pytest.mark.skipif("TRITON_INTERPRET" in os.environ, reason="then nothing is built")
def test_a_kernel_that_triton_cannot_build_is_done_without(monkeypatch):
    pytest.importorskip("triton")
    inputs, cuda = problem(4, "normal", "shared"), eager.load_backend("cuda")
    expected = results(*inputs)
    monkeypatch.setattr(eager, "backend_for", lambda node, edge: cuda)  # for tensors on the CPU
    with pytest.warns(UserWarning, match="without its GPU kernel"):
        assert_close(results(*inputs), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_exp_and_log_are_accurate_over_their_whole_range(dtype):
    info = torch.finfo(dtype)
    gaps = (
        torch.linspace(0, 1, 5001, dtype=dtype) * 0.99 * torch.tensor(info.tiny, dtype=dtype).log()
    )
    node = torch.stack([torch.zeros_like(gaps), gaps], -1)[:, None]
    crf = TreeCRF(node, None, torch.tensor([-1]))
    assert_close(crf.marginals, node.double().softmax(-1).to(dtype), rtol=3 * info.eps, atol=0)
    expected = node.double().logsumexp(-1)[:, 0].to(dtype)
    assert_close(crf.log_partition, expected, rtol=0, atol=2 * info.eps)


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(launch, "GRAIN", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)


@pytest.mark.parametrize("edges", ["own", "shared"])
def test_threads_change_nothing_and_callers_may_be_threads_too(edges, request):
    inputs = problem(5, "forbidden", edges, trees=7)
    expected = results(*inputs)
    request.getfixturevalue("three_threads")
    with ThreadPoolExecutor(4) as callers:
        for found in callers.map(lambda _: results(*inputs), range(8)):
            assert_close(found, expected, rtol=0, atol=1e-13)
    assert any(thread.name.startswith("TreeCRF") for thread in threading.enumerate())


def test_one_torch_thread_means_no_other(monkeypatch):
    monkeypatch.setattr(launch, "GRAIN", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.delattr(launch, "_pool")
    assert TreeCRF(*random_batch(4)).max.isfinite().all()


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_runs_after_its_parent_used_threads(three_threads):
    inputs = random_batch(6)
    expected = TreeCRF(*inputs).max.tolist()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(TreeCRF(*inputs).max.tolist() != expected)
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.slow
def test_kernels_are_kept_on_disk_and_work_with_nowhere_to_keep_them(tmp_path):
    def hits(setup=""):
        script = f"""{setup}
from mc_latent.struct.cpu.kernel import kernel
print(sum(kernel("max", False).stats.cache_hits.values()))"""
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return int(subprocess.check_output([sys.executable, "-c", script], env=environment))

    assert (hits(), hits()) == (0, 1)
    read_only = """import tempfile
def refuse(*args, **kwargs):
    raise PermissionError
tempfile.TemporaryFile = refuse"""
    assert hits(read_only) == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in kB")
def test_a_shared_matrix_costs_no_memory_per_level():
    script = """
import resource, torch
from mc_latent import TreeCRF
edge = torch.randn(1000, 1000, requires_grad=True)
for size in (4, 64):
    crf = TreeCRF(torch.randn(size, 1000), edge, torch.arange(size) - 1)
    (crf.max + crf.log_prob(crf.sample()) + crf.marginals.square().sum()).backward()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    short, long = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert long - short < 30 * 4000  # half a matrix for each further level
