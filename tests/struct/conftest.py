from types import SimpleNamespace

import pytest
import torch

from mc_latent.struct import fused

PATHS = ["kernel", "tensors", *["cuda"] * torch.cuda.is_available()]


def launch_on_cuda(log, layout, schedule, inputs, out):
    there = [[x if x is None else x.detach().cuda() for x in each] for each in (inputs, out)]
    fused._load("cuda").launch(log, layout, schedule, *there)
    for tensor, result in zip(out, there[1], strict=True):
        if tensor is not None:
            tensor.copy_(result)


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    """Runs a test by the CPU kernel, by the tensor recurrence alone, and by the GPU kernel."""
    on_cuda = SimpleNamespace(
        launch=launch_on_cuda,
        room_for_edges=lambda shape, node: node.new_zeros(shape),
        room_for_charts=lambda layout, node: None,
    )

    def kernel_for(node, edge):
        return on_cuda if request.param == "cuda" and fused._load("cuda").fits(node, edge) else None

    if request.param != "kernel":
        monkeypatch.setattr(fused, "kernel_for", kernel_for)
    return request.param
