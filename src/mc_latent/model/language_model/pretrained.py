"""A Hugging Face language model that picks a labelled option, in one forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import torch
from boltons.iterutils import chunked
from torch import Tensor, nn

from mc_latent.errors import InputError, import_extra
from mc_latent.features.cache import Cache
from mc_latent.model.language_model.prompts import Prompter

Precision = Literal["auto", "float32", "bfloat16"]

_FORMAT = 1
_FILES = ("*.json", "*.safetensors", "*.model", "*.spm", "*.txt")
_LOCAL_DATA_ONLY = {"local_files_only": True, "trust_remote_code": False}
_BATCH_TOKENS = 1536
_LENGTH_STEP = 16


class Pretrained:
    """A seq2seq or causal model, by name or folder. Its weights load when a prompt needs them."""

    def __init__(self, name: str, device: torch.device, precision: Precision) -> None:
        self.name, self.device, self.dtype = name, device, _dtype(device, precision)
        with _loading(name) as transformers:
            self._folder = _find(name)
            self._config = transformers.AutoConfig.from_pretrained(self._folder, **_LOCAL_DATA_ONLY)
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._folder, **_LOCAL_DATA_ONLY)
        self.prompter = Prompter(name, tokenizer, causal=not self._config.is_encoder_decoder)
        positions = getattr(self._config, "max_position_embeddings", None)
        self.max_tokens: int = min(filter(None, (tokenizer.model_max_length, positions)))

    def logits(self, prompts: Sequence[list[int]], cache: Cache | None = None) -> Tensor:
        """[prompts, labels] on the CPU. With a `cache`, only what it lacks is computed."""
        rows = [cache and cache.get((self._identity, prompt)) for prompt in prompts]
        lacking = [index for index, row in enumerate(rows) if not row]
        for length, indices in self._batches(prompts, lacking):
            found = self._run([prompts[index] for index in indices], length)
            for index, row in zip(indices, found.tolist(), strict=True):
                rows[index] = row
        if cache and lacking:
            with cache.writing():
                for index in lacking:
                    cache.put((self._identity, prompts[index]), rows[index])
        return torch.tensor(rows, dtype=torch.float32)

    def _batches(
        self, prompts: Sequence[list[int]], indices: list[int]
    ) -> Iterator[tuple[int, list[int]]]:
        """A prompt's padding depends on its own length alone, because it sways the rounding."""

        def padded(index: int) -> int:
            length = len(prompts[index])
            rounded = length + -length % _LENGTH_STEP
            return min(rounded, self.max_tokens) if length <= self.max_tokens else rounded

        for length, group in groupby(sorted(indices, key=padded), padded):
            for batch in chunked(group, max(1, _BATCH_TOKENS // length)):
                yield length, batch

    @torch.inference_mode()
    def _run(self, prompts: Sequence[list[int]], length: int) -> Tensor:
        ids = torch.tensor([prompt + [0] * (length - len(prompt)) for prompt in prompts])
        last = torch.tensor([len(prompt) - 1 for prompt in prompts])
        inputs = {
            "input_ids": ids,
            "attention_mask": (torch.arange(length) <= last[:, None]).long(),
        }
        if self._config.is_encoder_decoder:
            start = [self._network.generation_config.decoder_start_token_id, *self.prompter.lead]
            # With a spare position, a lone prompt takes the kernels, and the rounding, of a batch.
            inputs["decoder_input_ids"] = torch.tensor([[*start, 0]] * len(prompts))
            last.fill_(len(start) - 1)
        inputs = {key: value.to(self.device) for key, value in inputs.items()}
        logits = self._network(**inputs, use_cache=False).logits.cpu()[range(len(prompts)), last]
        if not logits.isfinite().all():
            raise InputError(f"language model {self.name}: its scores are not finite")
        return logits

    @cached_property
    def _network(self) -> Any:
        with _loading(self.name) as transformers:
            seq2seq = self._config.is_encoder_decoder
            auto = (
                transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
            )
            network, report = auto.from_pretrained(
                self._folder,
                dtype=self.dtype,
                use_safetensors=True,
                attn_implementation=None,  # A config could otherwise name a kernel to download.
                output_loading_info=True,
                **_LOCAL_DATA_ONLY,
            )
            if report["missing_keys"]:
                raise InputError(f"its files lack the weights {min(report['missing_keys'])}")
        _keep_outputs(network, list(self.prompter.labels.values()))
        return network.to(self.device).eval()

    @cached_property
    def _identity(self) -> Any:
        files = sorted(path for pattern in _FILES for path in self._folder.glob(pattern))
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return _FORMAT, stamps, str(self.dtype), self.device.type, self.prompter.labels


@lru_cache(maxsize=2)
def pretrained(name: str, device: torch.device, precision: Precision) -> Pretrained:
    """One copy for all the folds, seeds and readers of a process."""
    return Pretrained(name, device, precision)


def _dtype(device: torch.device, precision: Precision) -> torch.dtype:
    """bfloat16 is three times as fast where the CPU has it, and far slower where it is emulated."""
    if precision == "auto":
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if native else torch.float32
    return getattr(torch, precision)


def _find(name: str) -> Path:
    """The folder itself, or that of a download which holds neither code nor pickles."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    hub = import_extra("huggingface_hub", "hybrid")
    return Path(hub.snapshot_download(name, allow_patterns=list(_FILES), ignore_patterns="*/*"))


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    transformers = import_extra("transformers", "hybrid")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except Exception as error:  # The hub, tokenizers and safetensors share no narrower class.
        raise InputError(f"language model {name}: {' '.join(str(error).split())}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _keep_outputs(network: Any, tokens: list[int]) -> None:
    """Cut the output layer down to these tokens, in float32: bfloat16 would make many ties."""
    head = network.get_output_embeddings()
    for name, values in list(head.named_parameters()):
        setattr(head, name, nn.Parameter(values[tokens].float(), requires_grad=False))
    head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
    if hasattr(network, "final_logits_bias"):  # BART and its kin add this outside the layer.
        network.final_logits_bias = network.final_logits_bias[:, tokens]
