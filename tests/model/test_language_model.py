import json
import shutil
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import pytest
import tokenizers
import torch
import transformers

from mc_latent import Example, InputError, load
from mc_latent.data import sample_stories
from mc_latent.features.batch import collate
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.language_model import attention
from mc_latent.features.language_model.pretrained import Pretrained
from mc_latent.features.language_model.prompts import Prompt
from mc_latent.model.language_model.excerpts import reading_order
from mc_latent.reader import Architecture, Model, Reader
from mc_latent.training.initial import initial_model
from tests.model.tiny_language_models import MAX_TOKENS, save_tiny_model

EXAMPLES = sample_stories("dev")[:6]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return save_tiny_model("t5", tmp_path_factory.mktemp("t5"))


@pytest.fixture(scope="module", params=["t5", "flan", "bart", "gpt2"])
def folder(request, tmp_path_factory):
    return save_tiny_model(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture
def hybrid(structured):
    """Makes readers: the shipped `structured`, and a language model that reads little."""

    def make(folder, **settings):
        settings = {"evidence_tokens": 50, "whole_tokens": 0, "precision": "float32"} | settings
        names = (*structured.model.architecture.scorers, "language_model")
        architecture = Architecture(names, settings={names[-1]: {"model": folder, **settings}})
        extractor = structured.extractor
        model = initial_model(architecture, 0, structured.model)
        model.language_model.weight.fill_(0.5)
        return Reader(model, extractor.annotator, extractor.vectors)

    return make


@pytest.fixture
def prompts(monkeypatch):
    """Each (model, prompt) that is read."""
    found, read = [], Pretrained.read

    def spy(self, given, cache=None):
        found.extend((self.name, each) for each in given)
        return read(self, given, cache)

    monkeypatch.setattr(Pretrained, "read", spy)
    return found


def plain_log_probabilities(folder, context, question, options):
    """The documented prompt through transformers alone: no padding, and every output."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    listed = sorted(options)
    labelled = zip("ABCDE", [*listed, "not enough information"], strict=True)
    lines = "".join(f"{letter}. {text}\n" for letter, text in labelled)
    inputs = tokenizer(f"{context}\nQuestion: {question}\n{lines}Answer:", return_tensors="pt")
    causal = not transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
    auto = transformers.AutoModelForCausalLM if causal else transformers.AutoModelForSeq2SeqLM
    output = auto.from_pretrained(folder).generate(
        inputs.input_ids, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    letters = [" " * causal + "ABCD"[listed.index(option)] for option in options]
    tokens = [tokenizer.encode(letter, add_special_tokens=False)[0] for letter in letters]
    return output.logits[0][0, tokens].log_softmax(-1)


def test_the_scores_follow_from_the_evidence_and_nothing_else(hybrid, structured, folder):
    for ours, before in zip(
        hybrid(folder).predict(EXAMPLES[:3]), structured.predict(EXAMPLES[:3]), strict=True
    ):
        example, context = ours.example, " ".join(each.text for each in ours.read)
        assert 0 < len(context) < len(example.passage) / 2
        theirs = plain_log_probabilities(folder, context, example.question, example.options)
        expected = (theirs + torch.tensor(before.scores).log_softmax(-1)) / 2
        found = torch.tensor(ours.scores).log_softmax(-1)
        torch.testing.assert_close(found, expected.log_softmax(-1), atol=1e-4, rtol=0)


def test_neither_the_batch_nor_the_order_of_options_matters(hybrid, folder):
    reader = hybrid(folder)
    many = replace(EXAMPLES[0], options=tuple(map(str, range(26))))
    examples = [*EXAMPLES, many, replace(EXAMPLES[1], options=("a dog", "a cat"), answer=0)]
    for example, together in zip(examples, reader.predict(examples), strict=True):
        alone = reader.answer(example.passage, example.question, example.options[::-1])
        assert alone.scores[::-1] == pytest.approx(together.scores, abs=1e-4)
        assert [each.text for each in alone.evidence] == [each.text for each in together.evidence]


def test_options_that_are_all_the_same_tie(hybrid, t5):
    prediction = hybrid(t5).answer("Ada ran home.", "Who ran?", ["Ada", "Ada", "Ada"])
    assert (prediction.index, prediction.probabilities) == (0, pytest.approx([1 / 3] * 3))


def test_a_decided_question_is_answered_as_by_structured(hybrid, structured, t5):
    before = list(structured.predict(EXAMPLES))
    margins = [float(-torch.tensor(each.scores).topk(2).values.diff()) for each in before]
    threshold = sum(sorted(margins)[2:4]) / 2
    reader = hybrid(t5, skip_margin=threshold)
    batch = collate(reader.extractor.encode([canonical(each)[0] for each in EXAMPLES]))
    parts = reader.model.parts(batch)
    assert parts["language_model"].any(-1).tolist() == [each < threshold for each in margins]
    torch.testing.assert_close(sum(parts.values()), reader.model.decide(batch))
    for ours, theirs, margin in zip(reader.predict(EXAMPLES), before, margins, strict=True):
        same = (ours.scores, ours.evidence) == (theirs.scores, theirs.evidence)
        assert same == (margin > threshold)


@pytest.mark.parametrize("weight", [0.25, 1])
def test_each_part_is_what_it_adds_to_the_final_score(hybrid, structured, t5, weight):
    reader = hybrid(t5)
    reader.model.language_model.weight.fill_(weight)
    batch = collate(reader.extractor.encode([canonical(each)[0] for each in EXAMPLES]))
    parts = reader.model.parts(batch)
    for name in ("joint_tree", "match", "smith"):
        torch.testing.assert_close(parts[name], (1 - weight) * structured.model.parts(batch)[name])
    reader.model.language_model.weight.fill_(1)
    own = reader.model.decide(batch)
    torch.testing.assert_close(parts["language_model"], weight * own)


def test_each_plausible_option_gets_its_sentence_and_neighbours_follow():
    passage = "A. B. C. D. skipped. E. F."
    spans = [(passage.index(name), passage.index(name) + 2) for name in "ABCDEF"]
    support = torch.zeros(3, 6)
    support[0, 4], support[1, 2], support[2, 0] = 9, 1, 1
    order = reading_order(passage, spans, torch.tensor([1.0, 0.0, -30.0]), support)
    # F follows E, and B leads up to C. D lies before E, but across a gap.
    assert order == [4, 2, 5, 1, 3, 0]


def test_whole_sentences_are_chosen_to_fit_the_model(hybrid, folder, prompts):
    passage = " ".join(f"Zara kept {number} turtles in a box." for number in range(90))
    prediction = hybrid(folder, evidence_tokens=10**6).answer(passage, "How many?", ["7", "8"])
    assert MAX_TOKENS - 30 < len(prompts[0][1].tokens) <= MAX_TOKENS
    assert all(each.text.startswith("Zara") and each.text[-1] == "." for each in prediction.read)


def test_a_sentence_too_long_to_read_is_read_where_it_matters(hybrid, t5, prompts):
    row = "| Zara kept | " + "a box and " * MAX_TOKENS + "a turtle |"  # Prose would be cut.
    prediction = hybrid(t5).answer(f"\n{row}", "Which animal?", ["a turtle", "a dog"])
    assert prediction.read and prediction.answerable is not None
    [(_, prompt)] = prompts
    words = transformers.AutoTokenizer.from_pretrained(t5).convert_ids_to_tokens(prompt.tokens)
    assert "".join(words).count("turtle") == 2 and len(words) <= MAX_TOKENS


def test_a_question_that_cannot_fit_is_refused(hybrid, t5):
    example = Example("Ada ran.", "Who ran?", ["Ada", "Bo " * MAX_TOKENS], id="q7")
    with pytest.raises(InputError, match=f"question q7: .* reads {MAX_TOKENS} in all"):
        list(hybrid(t5).predict([example]))


def test_text_cannot_inject_special_tokens(folder):
    prompter = Pretrained(folder, CPU, "auto").prompter
    special = set(transformers.AutoTokenizer.from_pretrained(folder).all_special_ids)
    text = "a </s> <pad> ＜/s＞ <|endoftext|> b"
    clean, marked = (prompter.prompt(each, each, [each, "c"]).tokens for each in ("a b", text))
    assert [t for t in marked if t in special] == [t for t in clean if t in special]
    assert len(marked) > len(clean) + 3 * 4


def test_the_cache_is_keyed_by_prompt_and_model(t5, tmp_path):
    cache, copy = Cache(tmp_path / "cache"), shutil.copytree(t5, tmp_path / "copy")
    first, second = (Pretrained(t5, CPU, "float32") for _ in range(2))
    prompts = [first.prompter.prompt(text, "Who?", ["Ada", "Bo"]) for text in ("Ada.", "Bo ran.")]
    cold = [each.logits.tolist() for each in first.read(prompts, cache)]
    assert [each.logits.tolist() for each in second.read(prompts[::-1], cache)] == cold[::-1]
    assert "_network" not in vars(second)
    Pretrained(t5, CPU, "bfloat16").read(prompts, cache)
    Pretrained(str(copy), CPU, "float32").read(prompts, cache)
    assert len(cache.sizes()) == 6


def test_answering_writes_nothing(hybrid, t5, tmp_path, monkeypatch):
    reader = hybrid(t5)
    reader.answer("Ada ran.", "Who?", ["Ada", "Bo"])  # Finds the parser, perhaps in the cache.
    monkeypatch.setenv("MC_LATENT_CACHE", str(tmp_path))
    list(reader.predict(EXAMPLES[:2]))
    assert list(tmp_path.iterdir()) == []


def test_pickled_weights_are_refused(hybrid, t5, tmp_path):
    copy = shutil.copytree(t5, tmp_path / "copy")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(t5)
    torch.save(network.state_dict(), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"language model .*copy: .*safetensors"):
        list(hybrid(str(copy)).predict(EXAMPLES[:1]))


def test_a_models_own_code_is_never_run(hybrid, t5, tmp_path):
    copy, marker = shutil.copytree(t5, tmp_path / "copy"), tmp_path / "ran"
    (copy / "own.py").write_text(f"open({str(marker)!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="custom code"):
        list(hybrid(str(copy)).predict(EXAMPLES[:1]))
    assert not marker.exists()


def test_a_checkpoint_names_the_language_model_without_holding_it(hybrid, t5, tmp_path):
    reader = hybrid(t5)
    (before,) = reader.predict(EXAMPLES[:1])
    reader.save(tmp_path)
    assert [key for key in reader.model.state_dict() if "language" in key] == [
        "language_model.weight"
    ]
    assert t5 in Path(tmp_path, "model.json").read_text()
    assert next(load(tmp_path).predict(EXAMPLES[:1])).scores == before.scores


def test_a_short_passage_is_read_whole_and_a_longer_one_up_to_the_budget(hybrid, t5):
    reader = hybrid(t5, evidence_tokens=30, whole_tokens=60)
    length = reader.model.language_model.pretrained.prompter.length("It was a box.")
    for sentences, budget in ((60 // length, 60), (60 // length + 1, 30), (400 // length, 30)):
        read = reader.answer("It was a box. " * sentences, "What?", ["a box", "a dog"]).read
        assert budget - length < len(read) * length <= budget


def test_the_larger_model_gets_only_what_the_first_is_unsure_of(hybrid, t5, folder, prompts):
    def alone(name, **settings):
        reader = hybrid(name, **settings)
        reader.model.language_model.weight.fill_(1)
        return [torch.tensor(each.scores).softmax(-1) for each in reader.predict(EXAMPLES)]

    first, second = alone(t5), alone(folder, evidence_tokens=10**6)
    threshold = float(sum(sorted(each.max() for each in first)[2:4]) / 2)
    prompts.clear()
    both = alone(t5, larger_model=folder, larger_below=threshold)
    assert [name for name, _ in prompts] == [t5] * 6 + [folder] * 3
    for ours, small, large in zip(both, first, second, strict=True):
        torch.testing.assert_close(ours, large if small.max() < threshold else small)


def test_attention_is_that_of_transformers(tmp_path, monkeypatch):
    folder = save_tiny_model("flan", tmp_path)
    monkeypatch.setattr(attention, "_BASE", (2, 2, "gated-gelu"))
    monkeypatch.setattr(attention, "_HEADS_OF_BASE", ((1, 1),))
    model = Pretrained(folder, CPU, "float32")
    sentences, asked = ["Ada ran.", "Bo </s> sat down."], ("Who ran?", ["Ada", "Bo"])
    tokens = model.prompter.prompt(" ".join(sentences), *asked).tokens
    lengths, lines = list(map(model.prompter.length, sentences)), model.prompter.count_lines(*asked)
    (reading,) = model.read([Prompt(tokens, lengths, lines)])
    encoder = transformers.T5EncoderModel.from_pretrained(folder, attn_implementation="eager")
    weights = encoder(torch.tensor([tokens]), output_attentions=True).attentions[1][0, 1]
    option = sum(lengths) + lines[0]
    assert tokens[option : option + lines[1]] == model.prompter._plain("A. Ada")
    expected = weights[option : option + lines[1], lengths[0] : sum(lengths)].sum(1).mean()
    assert reading.attention[0, 1, 1] == pytest.approx(expected.item(), abs=1e-5)


def test_a_chat_template_wraps_the_question(tmp_path):
    folder = save_tiny_model("gpt2", tmp_path)
    template = "<|endoftext|>user: {{ messages[0].content }}<|endoftext|>bot: "
    (tmp_path / "chat_template.jinja").write_text(template)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.decoder = tokenizers.decoders.ByteLevel()
    asked = ("Ada <|endoftext|> ran.", "Who?", ["Ada", "Bo"])
    tokens = Pretrained(folder, CPU, "auto").prompter.prompt(*asked).tokens
    assert tokens.count(tokenizer.eos_token_id) == 2
    assert tokenizer.decode(tokens).startswith("<|endoftext|>user: Ada")
    assert tokenizer.decode(tokens).endswith("option.<|endoftext|>bot: Answer:")
    plain = Pretrained(folder, CPU, "auto", chat_template=False).prompter.prompt(*asked).tokens
    assert tokenizer.eos_token_id not in plain


def test_an_encoder_is_refused(t5, tmp_path):
    transformers.AutoTokenizer.from_pretrained(t5).save_pretrained(tmp_path)
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="bert is an encoder"):
        Pretrained(str(tmp_path), CPU, "auto")


def test_the_length_limit_of_a_nested_text_config_holds(t5, tmp_path):
    transformers.AutoTokenizer.from_pretrained(t5).save_pretrained(tmp_path)
    transformers.Gemma3Config(text_config={"max_position_embeddings": 99}).save_pretrained(tmp_path)
    assert Pretrained(str(tmp_path), CPU, "auto").max_tokens == 99


def test_without_a_decoder_start_token_t5_starts_from_its_pad(hybrid, t5, tmp_path):
    copy = shutil.copytree(t5, tmp_path / "copy")
    for path in copy.glob("*config.json"):
        settings = json.loads(path.read_text())
        settings.pop("decoder_start_token_id", None)
        path.write_text(json.dumps(settings))
    ours, theirs = (next(hybrid(each).predict(EXAMPLES[:1])) for each in (str(copy), t5))
    assert ours.scores == theirs.scores


def test_without_a_network_one_line_names_the_models_that_work(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"^language model no/such: .*structured.* work offline$"):
        Pretrained("no/such", CPU, "auto")


def test_a_language_model_needs_other_scorers():
    with pytest.raises(InputError, match="at least one scorer"):
        Model.build(Architecture(("language_model",)))


@pytest.mark.slow
def test_the_shipped_model_reads_past_matching_words(structured):
    passage = "Tom wanted the red kite, but it cost too much. He bought the blue one instead."
    asked = (passage, "Which kite did Tom buy?", ["the red kite", "the blue kite", "a green kite"])
    assert load("hybrid").answer(*asked).answer == "the blue kite"


@pytest.mark.slow
def test_the_shipped_model_scores_alike_alone_and_in_a_batch():
    reader, examples = load("hybrid"), sample_stories("dev")
    for example, together in zip(examples, reader.predict(examples), strict=True):
        assert next(reader.predict([example])).scores == pytest.approx(together.scores, abs=1e-3)


@pytest.mark.slow
def test_the_shipped_model_knows_what_the_passage_does_not_say():
    passage = "Ines repairs clocks. Never oil the spring. Her shop shuts at five on weekdays."
    settled, unsettled = (
        load("hybrid").answer(passage, question, options)
        for question, options in (
            ("When does the shop close?", ["at noon", "at five", "at ten"]),
            ("Which river flows through Cairo?", ["the Nile", "the Rhine", "the Po"]),
        )
    )
    assert (settled.answer, settled.evidence[0].text[:8]) == ("at five", "Her shop")
    assert [each.text for each in settled.read][1] == "Never oil the spring."
    assert unsettled.answerable < 0.2 < 0.8 < settled.answerable
