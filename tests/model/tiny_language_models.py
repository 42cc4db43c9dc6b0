"""Random language models of a few thousand weights, with the real families' tokenizers."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from mc_latent.data import sample_stories

MAX_TOKENS = 250
_T5_SPECIAL = ["<pad>", "</s>", "<unk>"]


def _texts():
    labels = [f"Answer: {letter}" for letter in string.ascii_uppercase]
    return [*{example.passage: 0 for example in sample_stories("dev")}, *labels * 20]


def _unigram():
    """Like T5's: special tokens are also ordinary pieces, and X and Y take two tokens."""
    words = {word for text in _texts() for word in text.split()} - {"X", "Y"} | {"1", "2"}
    pieces = [(f"▁{word}", -2.0) for word in sorted(words)]
    characters = [(character, -5.0) for character in "▁" + string.printable[:94]]
    tokenizer = Tokenizer(models.Unigram([(t, 0.0) for t in _T5_SPECIAL] + pieces + characters, 2))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKC(), normalizers.Replace("\n", " ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    return tokenizer, dict(zip(("pad_token", "eos_token", "unk_token"), _T5_SPECIAL, strict=True))


def _byte_pairs():
    """Like GPT-2's: no padding token, and one special token in every role."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        special_tokens=["<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_texts(), trainer)
    return tokenizer, dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>")


def save_tiny_model(family, folder):
    backend, special = _byte_pairs() if family == "gpt2" else _unigram()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=MAX_TOKENS, **special
    )
    shared = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        _NETWORKS[family](**shared).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_judge(folder, labels=("entailment", "neutral", "contradiction"), family="deberta"):
    """The same judge, whatever the order of its `labels`."""
    backend, special = _unigram()
    backend.post_processor = processors.TemplateProcessing(
        "</s> $A </s>", "</s> $A </s> $B </s>", [("</s>", 1)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=MAX_TOKENS, **special
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "initializer_range": 0.5}
    sizes["id2label"] = dict(enumerate(labels))
    version_3 = {"relative_attention": True, "share_att_key": True, "position_buckets": 16}
    version_3 |= {"pos_att_type": ["p2c", "c2p"], "position_biased_input": False}
    config = transformers.BertConfig(**sizes)
    if family == "deberta":
        config = transformers.DebertaV2Config(
            **sizes, **version_3, pooler_hidden_size=16, norm_rel_ebd="layer_norm"
        )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.AutoModelForSequenceClassification.from_config(config)
    order = [sorted(map(str.lower, labels)).index(label.lower()) for label in labels]
    network.classifier.weight.data = network.classifier.weight.data[order]
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_encoder(folder):
    """A random BERT that reads letter by letter."""
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=3, **sizes)
        transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def _t5(**shared):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(decoder_start_token_id=0, **sizes, **shared)
    return transformers.T5ForConditionalGeneration(config)


def _flan(**shared):
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 2, "num_heads": 2}
    gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    config = transformers.T5Config(decoder_start_token_id=0, **sizes, **gated, **shared)
    return transformers.T5ForConditionalGeneration(config)


def _bart(**shared):
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes}
    config = transformers.BartConfig(d_model=16, init_std=0.5, pad_token_id=0, **sizes, **shared)
    network = transformers.BartForConditionalGeneration(config)
    network.final_logits_bias.normal_()
    return network


def _gpt2(**shared):
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": MAX_TOKENS}
    config = transformers.GPT2Config(bos_token_id=0, initializer_range=0.5, **sizes, **shared)
    return transformers.GPT2LMHeadModel(config)


_NETWORKS = {"t5": _t5, "flan": _flan, "bart": _bart, "gpt2": _gpt2}
