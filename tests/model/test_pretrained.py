"""Pretrained models' files: what is refused, what is pinned, and how text reaches them."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers

from mc_latent import InputError, load
from mc_latent.features.language_model.pretrained import Pretrained
from mc_latent.features.neural.encoder import Encoder
from mc_latent.text.pretrained import PretrainedFiles
from tests.model.tiny_language_models import save_tiny_encoder, save_tiny_model

CPU = torch.device("cpu")
ASKED = ("Ada ran.", "Who?", ["Ada", "Bo"])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_tiny_model("flan", tmp_path_factory.mktemp("flan"))


@pytest.fixture
def flan(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "flan"))


def edit(path, **changes):
    settings = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({k: v for k, v in settings.items() if v is not None}))


def logits(folder):
    model = Pretrained(str(folder), CPU, "float32")
    prompt = model.prompter.prompt(*ASKED)
    return model, prompt.tokens, model.read([prompt])[0].logits


@pytest.mark.parametrize("texts", [("α", "β"), ("₹500", "¥500"), ("x ≤ 5", "x ≥ 5"), ("王", "李")])
def test_characters_that_a_tokenizer_lacks_stay_apart(original, texts):
    prompter = Pretrained(original, CPU, "float32").prompter
    first, second = (prompter.prompt(text, "Which?", ["a", "b"]).tokens for text in texts)
    assert first != second
    assert transformers.AutoTokenizer.from_pretrained(original).unk_token_id not in first + second


def test_an_accent_that_a_tokenizer_lacks_is_dropped(original):
    assert PretrainedFiles(original, "model").legible("España α") == "Espana  alpha "


def test_an_encoder_without_a_tokenizer_is_refused(tmp_path):
    save_tiny_encoder(tmp_path)
    for path in (*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")):
        path.unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        Encoder(str(tmp_path), "auto")


def test_a_t5_without_its_own_output_layer_is_refused(flan):
    edit(flan / "config.json", tie_word_embeddings=False)
    with pytest.raises(InputError, match="lack the weights lm_head"):
        logits(flan)


def test_a_missing_length_limit_is_the_usual_one(flan):
    edit(flan / "tokenizer_config.json", model_max_length=None)
    assert PretrainedFiles(str(flan), "model").max_tokens == 512


def test_the_activation_is_the_one_that_transformers_uses(flan):
    edit(flan / "config.json", dense_act_fn="relu")
    model, tokens, ours = logits(flan)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(flan)
    theirs = network(torch.tensor([tokens]), decoder_input_ids=torch.tensor([[0]])).logits[0, 0]
    assert ours == pytest.approx(theirs[list(model.prompter.labels.values())].tolist(), abs=1e-4)


def chat_tokens(folder, template):
    (folder / "chat_template.jinja").write_text(template)
    model = Pretrained(str(folder), CPU, "auto")
    return model.prompter.prompt(*ASKED).tokens, model.files.tokenizer


def test_a_chat_is_encoded_whole_on_a_fixed_day_and_after_any_thinking(original, tmp_path):
    save_tiny_model("gpt2", tmp_path)
    transformers.AutoTokenizer.from_pretrained(original).save_pretrained(tmp_path)  # SentencePiece
    template = "{{ strftime_now('%d %b %Y') }} user:{{ messages[0].content }}bot:<think>"
    tokens, tokenizer = chat_tokens(tmp_path, template)
    message = "Ada ran.\nQuestion: Who?\nA. Ada\nB. Bo\nReply with the letter of the right option."
    expected = f"26 Jul 2024 user:{message}bot:<think>\n</think>\n\nAnswer:"
    assert tokens == tokenizer(expected, add_special_tokens=False).input_ids


@pytest.fixture
def hub(original, tmp_path, monkeypatch):
    """Publishes commits of "some/NAME" in a cache of downloads, with no network behind it."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def publish(name, commit):
        repository = tmp_path / "hub" / f"models--some--{name}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return Path(shutil.copytree(original, repository / "snapshots" / commit))

    return publish


def test_a_checkpoint_loads_the_revision_that_it_was_fitted_to(hub, tiny_grounded, tmp_path):
    hub("moving", "a" * 40)
    reader = tiny_grounded(second_judge="some/moving")
    before = reader.answer(*ASKED).scores
    reader.save(tmp_path / "saved")
    edit(hub("moving", "b" * 40) / "config.json", dense_act_fn="relu")
    again = load(tmp_path / "saved")
    assert again.model.entailment.second_judge == f"some/moving@{'a' * 40}"
    assert again.answer(*ASKED).scores == pytest.approx(before)


def test_a_download_that_lacks_a_shard_is_not_complete(hub):
    folder = hub("sharded", "c" * 40)
    (folder / "model.safetensors").rename(folder / "model-1.safetensors")
    shards = {"one": "model-1.safetensors", "two": "model-2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    with pytest.raises(InputError, match="not downloaded yet"):
        PretrainedFiles("some/sharded", "model")
    shutil.copy(folder / "model-1.safetensors", folder / "model-2.safetensors")
    assert PretrainedFiles("some/sharded", "model").folder == folder
