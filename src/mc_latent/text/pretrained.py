"""A Hugging Face model's files, by name or folder. None of its code or pickles is ever run."""

import json
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import regex
import torch

from mc_latent.errors import InputError

Precision = Literal["auto", "float32", "bfloat16"]

_FILES = ("*.json", "*.safetensors", "*.model", "*.spm", "*.txt", "*.jinja")
_REVISIONS = {
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/flan-t5-large": "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
}
"""What these names mean without "@revision": the files that the shipped weights were fitted to."""
_USUAL_MAX_TOKENS, _UNLIMITED = 512, 10**9
_LOCAL_DATA_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_WITHOUT_DOWNLOAD = "structured, paper and smith"
_LOADED: dict[str, str] = {}
"""The commit that each name of the hub stood for, when this process first loaded it."""


class PretrainedFiles:
    """The config and tokenizer, and the weights on request. Errors call the model a `kind`.

    `name` is a folder, a name on the Hugging Face hub, or "name@revision".
    """

    def __init__(self, name: str, kind: str) -> None:
        self.name, self.kind = name, kind
        with self.loading() as transformers:
            self.folder = _find(name)
            self.config = transformers.AutoConfig.from_pretrained(self.folder, **_LOCAL_DATA_ONLY)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.folder, **_LOCAL_DATA_ONLY
            )
            # transformers makes an empty tokenizer then, to which every word is unknown.
            needed = sorted({*self.tokenizer.vocab_files_names.values(), "tokenizer.json"})
            if self.tokenizer.vocab_files_names and not any(map(self._has, needed)):
                raise InputError(f"it has no tokenizer: expected {' or '.join(needed)}")
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        # transformers gives 1e30 for a tokenizer that states no limit.
        stated = self.tokenizer.model_max_length
        limits = [each for each in (stated, positions) if each and each < _UNLIMITED]
        self.max_tokens: int = min(limits, default=_USUAL_MAX_TOKENS)

    def _has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    def network(self, auto_class: str, dtype: torch.dtype, unused: tuple[str, ...] = ()) -> Any:
        """Loaded by `auto_class`. Weights whose names start with an `unused` may be absent."""
        with self.loading() as transformers:
            network, report = getattr(transformers, auto_class).from_pretrained(
                self.folder,
                dtype=dtype,
                use_safetensors=True,
                attn_implementation=None,  # A config could otherwise name a kernel to download.
                output_loading_info=True,
                **_LOCAL_DATA_ONLY,
            )
            if missing := [key for key in report["missing_keys"] if not key.startswith(unused)]:
                raise InputError(f"its files lack the weights {min(missing)}")
            # transformers ties T5's output layer to its embeddings, whatever the config says.
            written = json.loads((self.folder / "config.json").read_bytes())
            is_untied = written.get("tie_word_embeddings") is False
            head = getattr(network, "lm_head", None)
            if is_untied and head and head.weight is network.get_input_embeddings().weight:
                raise InputError("its files lack the weights lm_head.weight")
        return network.eval()

    def legible(self, text: str) -> str:
        """With a stand-in for each character that the tokenizer lacks, as all would read alike."""
        return text.translate(self._stand_ins)

    @cached_property
    def _stand_ins(self) -> "_StandIns":
        return _StandIns(self.tokenizer)

    @cached_property
    def identity(self) -> list[tuple[str, int, int]]:
        """For cache keys: changes when any of the files does."""
        files = sorted(path for pattern in _FILES for path in self.folder.glob(pattern))
        return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]

    def error(self, cause: object) -> InputError:
        return InputError(f"{self.kind} {self.name}: {' '.join(str(cause).split())}")

    @contextmanager
    def loading(self) -> Iterator[Any]:
        """Gives transformers, quiet. Any failure inside becomes one line that names the model."""
        import transformers  # Takes seconds, which the other models should not pay.

        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        hook = transformers.logging.set_tqdm_hook(
            lambda bar, given, named: bar(*given, **named | {"disable": True})
        )
        try:
            yield transformers
        except Exception as error:  # The hub, tokenizers and safetensors share no narrower class.
            raise self.error(error) from error
        finally:
            transformers.logging.set_verbosity(verbosity)
            transformers.logging.set_tqdm_hook(hook)


class _StandIns(dict[int, str]):
    """A table for `str.translate`. "ñ" may become "n", "α" "alpha", and "中" "u4e2d"."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, code: int) -> str:
        character = chr(code)
        unaccented = regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", character))
        name = unicodedata.name(character, "").lower()
        if not name or name.endswith(f"{code:x}"):
            name = f"u{code:x}"
        name = regex.sub(r"^greek small letter | sign$", "", name)
        self[code] = next(filter(self._knows, (character, unaccented)), f" {name} ")
        return self[code]

    def _knows(self, text: str) -> bool:
        tokens = self._tokenizer(text, add_special_tokens=False)["input_ids"]
        return self._tokenizer.unk_token_id not in tokens


def dtype_for(device: torch.device, precision: Precision) -> torch.dtype:
    """bfloat16 is three times as fast where the chip has it, and far slower where it is emulated.

    float16 is never chosen, because T5 overflows in it.
    """
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def pinned(name: str) -> str:
    """A name of the hub with the commit that it stands for here, for a checkpoint to record."""
    commit = _LOADED.get(name) or _REVISIONS.get(name)
    return f"{name.partition('@')[0]}@{commit}" if commit else name


def _find(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    if folder.is_absolute() or name.startswith("."):
        raise InputError("no such folder")
    repository, _, revision = pinned(name).partition("@")
    folder = _download(repository, revision or None)
    _LOADED[name] = folder.name
    return folder


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = json.loads(index.read_text())["weight_map"].values() if index.exists() else ()
    needed = ("config.json", "tokenizer*.json", *(set(shards) or ["model.safetensors"]))
    return all(any(folder.glob(pattern)) for pattern in needed)


def _download(name: str, revision: str | None) -> Path:
    """A complete download needs no network again, and any other is finished."""
    import huggingface_hub as hub
    from huggingface_hub.errors import DryRunError, HfHubHTTPError, LocalEntryNotFoundError

    wanted: dict[str, Any] = {"allow_patterns": list(_FILES), "ignore_patterns": "*/*"}
    wanted["revision"] = revision
    with suppress(LocalEntryNotFoundError):
        folder = Path(hub.snapshot_download(name, local_files_only=True, **wanted))
        if _is_complete(folder):
            return folder
    try:
        with hub.utils.disable_progress_bars():
            files = hub.snapshot_download(name, dry_run=True, **wanted)
        if size := sum(file.file_size or 0 for file in files if file.will_download):
            print(f"Downloading {name} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
        return Path(hub.snapshot_download(name, **wanted))
    except (DryRunError, LocalEntryNotFoundError) as error:
        if isinstance(cause := error.__cause__, HfHubHTTPError) and cause.response.is_client_error:
            raise InputError(
                f"not a folder, and the Hugging Face hub answers {cause.response.status_code}; "
                "check the name, and your access to it"
            ) from error
        raise InputError(
            "not downloaded yet, and the Hugging Face hub cannot be reached; "
            f"the models {_WITHOUT_DOWNLOAD} work offline"
        ) from error
