import pytest

from mc_latent.struct import fused


@pytest.fixture(params=["kernel", "tensors"])
def path(request, monkeypatch):
    """Runs a test by the compiled kernel, and again by the tensor recurrence alone."""
    if request.param == "tensors":
        monkeypatch.setattr(fused, "kernel_for", lambda node, edge: None)
    return request.param
