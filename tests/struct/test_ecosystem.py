"""`CRFLayer` among other libraries: pytorch-crf, transformers, ONNX and distributed training."""

import sys

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mc_latent.struct import CRFLayer

TAGS = ["O", "B-X", "I-X", "E-X", "S-X"]


def random_layer():
    torch.manual_seed(0)
    layer = CRFLayer.for_tags(TAGS)
    for weight in layer.parameters():
        weight.data = torch.randint(3, weight.shape).float()
    return layer


def test_it_equals_pytorch_crf_with_the_same_weights():
    from torchcrf import CRF

    torch.manual_seed(0)
    theirs, ours = CRF(4, batch_first=True), CRFLayer(4)
    names = {"start_transitions": "root", "end_transitions": "leaf"}
    ours.load_state_dict({names.get(k, k): v for k, v in theirs.state_dict().items()})
    emissions, labels = torch.randn(3, 6, 4), torch.randint(4, (3, 6))
    mask = torch.arange(6) < torch.tensor([[6], [1], [4]])
    assert_close(
        ours(emissions, labels, mask=mask, reduction="sum"), -theirs(emissions, labels, mask)
    )
    decoded = [row[row >= 0].tolist() for row in ours.decode(emissions, mask=mask)]
    assert decoded == theirs.decode(emissions, mask)


@pytest.mark.slow
@pytest.mark.parametrize("resets", [False, True])
def test_from_pretrained_starts_a_new_layer_at_zero_and_keeps_a_saved_one(resets, tmp_path):
    from transformers import BertConfig, BertModel, BertPreTrainedModel

    class Tagger(BertPreTrainedModel):
        def __init__(self, config):
            super().__init__(config)
            self.bert, self.crf = BertModel(config), CRFLayer.for_tags(TAGS)
            self.post_init()

        def _init_weights(self, module):
            super()._init_weights(module)
            if resets and isinstance(module, CRFLayer):
                module.reset_parameters()

    config = BertConfig(vocab_size=9, hidden_size=12, num_hidden_layers=1, intermediate_size=4)
    BertModel(config).save_pretrained(tmp_path / "encoder")
    torch.use_deterministic_algorithms(True)  # which fills uninitialised memory with NaN
    try:
        tagger = Tagger.from_pretrained(tmp_path / "encoder")
    finally:
        torch.use_deterministic_algorithms(False)
    assert_close(tagger.crf.state_dict(), CRFLayer.for_tags(TAGS).state_dict())
    assert {type(weight) for weight in tagger.crf.parameters()} == {nn.Parameter}
    tagger.crf.load_state_dict(random_layer().state_dict())
    tagger.save_pretrained(tmp_path / "tagger")
    loaded = Tagger.from_pretrained(tmp_path / "tagger").crf
    assert_close(loaded.state_dict(), random_layer().state_dict())
    assert {type(x) for x in (*loaded.parameters(), *loaded.buffers())} == {
        nn.Parameter,
        torch.Tensor,
    }


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.crf = random_layer()

    def forward(self, emissions, mask):
        return self.crf.decode(emissions, mask=mask)


@pytest.mark.slow
def test_onnxruntime_decodes_chains_of_any_size_with_the_same_ties(tmp_path):
    import onnxruntime

    model, sizes = Decoder().eval(), {0: "batch", 1: "length"}
    example = torch.randn(2, 3, 5), torch.ones(2, 3).long()
    torch.onnx.export(model, example, tmp_path / "crf.onnx", dynamic_shapes=(sizes, sizes))
    session = onnxruntime.InferenceSession(tmp_path / "crf.onnx")
    for shape in [(1, 1), (9, 4), (4, 60)]:
        emissions, mask = torch.randint(3, (*shape, 5)).float(), (torch.rand(shape) < 0.8).long()
        emissions[mask == 0] = emissions[2:3, :, 1] = torch.nan
        (found,) = session.run(None, {"emissions": emissions.numpy(), "mask": mask.numpy()})
        assert found.tolist() == model(emissions, mask).tolist()


@pytest.mark.slow
def test_a_compiled_layer_trains_with_a_weight_of_minus_infinity():
    layer, emissions, labels = CRFLayer(2), torch.randn(3, 4, 2), torch.zeros(3, 4).long()
    layer.transitions.data[0, 1] = -torch.inf
    loss = torch.compile(layer, backend="aot_eager", fullgraph=True)(emissions, labels)
    loss.backward()
    assert layer.transitions.isfinite().all()
    assert_close(loss, layer(emissions, labels))


def train_step(rank, folder, emissions, labels):
    store = torch.distributed.FileStore(str(folder / "store"), 2)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(random_layer())
    for _ in range(2):  # the second would fail if the first had left a weight out
        model(emissions[rank], labels[rank]).backward()
    torch.save([weight.grad for weight in model.parameters()], folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()


@pytest.mark.slow
def test_two_processes_get_the_gradient_of_the_whole_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    layer, emissions = random_layer(), torch.randn(2, 3, 6, 5)
    labels = layer.distribution(emissions).sample()
    labels[..., 2] = -100
    torch.multiprocessing.spawn(train_step, (tmp_path, emissions, labels), nprocs=2)
    (2 * layer(emissions, labels)).backward()
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), [x.grad for x in layer.parameters()])
