"""A Hugging Face language model that picks a labelled option, in one forward pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import torch
from boltons.iterutils import chunked
from torch import Tensor, nn

from mc_latent.features.cache import Cache
from mc_latent.model.language_model.prompts import Prompter
from mc_latent.text.pretrained import Precision, PretrainedFiles, dtype_for

_FORMAT = 2
_BATCH_TOKENS = 1536
_LENGTH_STEP = 16


class Pretrained:
    """A seq2seq or causal model, by name or folder. Its weights load when a prompt needs them."""

    def __init__(self, name: str, device: torch.device, precision: Precision) -> None:
        self.name, self.device, self.dtype = name, device, dtype_for(device, precision)
        self._files = PretrainedFiles(name, "language model")
        self._config, self.max_tokens = self._files.config, self._files.max_tokens
        self.prompter = Prompter(name, self._files.tokenizer, not self._config.is_encoder_decoder)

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
            raise self._files.error("its scores are not finite")
        return logits

    @cached_property
    def _network(self) -> Any:
        seq2seq = self._config.is_encoder_decoder
        auto_class = "AutoModelForSeq2SeqLM" if seq2seq else "AutoModelForCausalLM"
        network = self._files.network(auto_class, self.dtype)
        _keep_outputs(network, list(self.prompter.labels.values()))
        return network.to(self.device)

    @cached_property
    def _identity(self) -> Any:
        stamps = self._files.identity
        return _FORMAT, stamps, str(self.dtype), self.device.type, self.prompter.labels


@lru_cache(maxsize=2)
def pretrained(name: str, device: torch.device, precision: Precision) -> Pretrained:
    """One copy for all the folds, seeds and readers of a process."""
    return Pretrained(name, device, precision)


def _keep_outputs(network: Any, tokens: list[int]) -> None:
    """Cut the output layer down to these tokens, in float32: bfloat16 would make many ties."""
    head = network.get_output_embeddings()
    for name, values in list(head.named_parameters()):
        setattr(head, name, nn.Parameter(values[tokens].float(), requires_grad=False))
    head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
    if hasattr(network, "final_logits_bias"):  # BART and its kin add this outside the layer.
        network.final_logits_bias = network.final_logits_bias[:, tokens]
