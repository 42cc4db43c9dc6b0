"""A real Stanza pipeline, trained until it knows the sentences of tiny.conllu and nothing else."""

import json
import shlex
from importlib import import_module
from pathlib import Path

from mc_latent.text.conllu import read_conllu

TREEBANK = Path(__file__).with_name("tiny.conllu")


def train_tiny_stanza(folder):
    """Fill `folder` so that `StanzaAnnotator(dir=folder)` works."""
    from stanza.utils.datasets import prepare_tokenizer_data

    names = ("text.txt", "labels", "mwt.json", "output.conllu")
    text, labels, mwt, output = (str(folder / name) for name in names)
    trees = str(TREEBANK)
    Path(text).write_text("".join(f"{doc.text}\n\n" for doc in read_conllu(TREEBANK)))
    prepare_tokenizer_data.main([text, trees, "-o", labels, "-m", mwt])

    files = ["--train_file", trees, "--eval_file", trees, "--output_file", output]
    network = shlex.split(
        "--lang en --no_pretrain --no_char --hidden_dim 64 --deep_biaff_hidden_dim 64 "
        "--num_layers 1 --word_cutoff 1 --max_steps 150 --eval_interval 150 --no_second_optim "
        "--dropout 0 --word_dropout 0 --lr 0.01 --augment_nopunct 0"
    )
    recipes = {
        ("tokenize", "tokenizer"): [
            *("--lang", "en", "--txt_file", text, "--label_file", labels, "--dev_txt_file", text),
            *("--dev_label_file", labels, "--dev_conll_gold", trees, "--mwt_json_file", mwt),
            *("--conll_file", output, "--steps", "150", "--eval_steps", "150", "--lr0", "0.01"),
            *("--batch_size", "8", "--max_seqlen", "60"),
        ],
        ("mwt", "mwt_expander"): ["--lang", "en", *files, "--gold_file", trees, "--dict_only"],
        ("pos", "tagger"): [*files, *network, "--composite_deep_biaff_hidden_dim", "16"],
        ("lemma", "lemmatizer"): [*files, "--dict_only"],
        ("depparse", "parser"): [*files, *network, "--optim", "adam", "--no_checkpoint"],
    }
    for (step, module), options in recipes.items():
        saving = ["--save_dir", str(folder / "en" / step), "--save_name", "tiny.pt"]
        trainer = import_module(f"stanza.models.{module}")
        trainer.main(["--shorthand", "en_tiny", "--cpu", *saving, *options])
    write_resources(folder, [step for step, _ in recipes])
    return folder


def write_resources(folder, steps):
    english = {"lang_name": "English", "packages": {"default": dict.fromkeys(steps, "tiny")}}
    english |= {step: {"tiny": {}} for step in steps}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
