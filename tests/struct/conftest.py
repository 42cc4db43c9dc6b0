import os
from types import SimpleNamespace

import pytest
import torch

from mc_latent.struct import eager
from mc_latent.struct.shapes import Operands

# With Triton installed, TRITON_INTERPRET=1 runs the GPU kernel on the CPU, slowly.
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
PATHS = ["kernel", "tensors", *["cuda"] * (INTERPRETED or torch.cuda.is_available())]


def launch_on_cuda(name, batching, schedule, operands):
    device = "cpu" if INTERPRETED else "cuda"
    there = Operands(*(x if x is None else x.detach().to(device) for x in operands))
    assert eager.load_backend("cuda").launch(name, batching, schedule, there)
    for field in ("totals", "states", "nodes", "edges", "shared_edges"):
        if getattr(there, field) is not None:
            getattr(operands, field).copy_(getattr(there, field))
    return True


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    """Runs a test by the CPU kernel, by the tensor recurrence alone, and by the GPU kernel."""

    def backend_for(node, edge):
        cuda = eager.load_backend("cuda") if request.param == "cuda" else None
        if cuda and cuda.fits(node, edge):
            return SimpleNamespace(**vars(cuda) | {"launch": launch_on_cuda})
        return None

    if request.param != "kernel":
        monkeypatch.setattr(eager, "backend_for", backend_for)
    return request.param
