"""A Hugging Face language model that picks a labelled option, in one forward pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from boltons.iterutils import chunked
from torch import Tensor, nn

from mc_latent.features.cache import Cache
from mc_latent.features.language_model import t5
from mc_latent.features.language_model.attention import Gaze, evidence_heads
from mc_latent.features.language_model.prompts import Prompt, Prompter
from mc_latent.text.pretrained import Precision, PretrainedFiles, dtype_for

_FORMAT = 2
_BATCH_TOKENS = 1536
_T5_BATCH_PROMPTS = 16
"""Its decoder waits on memory, so prompts share a pass over the weights."""
_LENGTH_STEP = 16
_RECENT_LOOKS = 16
"""What-if edits ask about one question again and again."""


class Output(NamedTuple):
    """What one pass over a prompt gives."""

    logits: np.ndarray
    """[labels]"""
    attention: np.ndarray | None = None
    """[evidence heads, lines, sentences], where the prompt asks and the model has such heads."""


class Pretrained:
    """A seq2seq or causal model, by name or folder. Its weights load when a prompt needs them."""

    def __init__(
        self, name: str, device: torch.device, precision: Precision, chat_template: bool = True
    ) -> None:
        self.name, self.device, self.dtype = name, device, dtype_for(device, precision)
        self.files = files = PretrainedFiles(name, "language model")
        self._config, self.max_tokens = files.config, files.max_tokens
        if _is_encoder(self._config):
            raise files.error(
                f"{self._config.model_type} is an encoder, which cannot write an answer; "
                "use a seq2seq or causal model, such as google/flan-t5-base"
            )
        with files.loading():
            causal = not self._config.is_encoder_decoder
            self.prompter = Prompter(files, causal, chat_template)
        self._one_step = self._config.model_type == "t5" and not self.prompter.lead
        self.heads = evidence_heads(self._config) if self._one_step else ()
        self.look = lru_cache(_RECENT_LOOKS)(self._look)

    def prompt(self, sentences: Sequence[str], question: str, options: Sequence[str]) -> Prompt:
        """One whose reading also says where the model looked, if its evidence heads are known."""
        prompter = self.prompter
        prompt = prompter.prompt(" ".join(sentences), question, options)
        if not self.heads:
            return prompt
        lines = prompter.count_lines(question, options)
        return Prompt(prompt.tokens, list(map(prompter.length, sentences)), lines)

    def read(self, prompts: Sequence[Prompt], cache: Cache | None = None) -> list[Output]:
        """With a `cache`, only what it lacks is computed."""
        keys = [cache and (self._identity, each, each.lines and self.heads) for each in prompts]
        rows: list[Any] = [cache and cache.get(key) for key in keys]
        lacking = [index for index, row in enumerate(rows) if not row]
        for indices in self._batches(prompts, lacking):
            for index, row in zip(indices, self._run([prompts[n] for n in indices]), strict=True):
                rows[index] = row
        if cache and lacking:
            with cache.writing():
                for index in lacking:
                    cache.put(keys[index], rows[index])
        return [Output(*row) for row in rows]

    @property
    def head_count(self) -> int:
        """How many heads `look` reports."""
        if self._config.model_type != "t5":
            raise self.files.error(f"a guide must be a T5 model, not {self._config.model_type}")
        return self._config.num_heads * (self._config.num_layers + self._config.num_decoder_layers)

    @torch.inference_mode()
    def _look(self, tokens: tuple[int, ...], start: int, count: int) -> np.ndarray:
        """[tokens, heads]: the attention that each token of a T5 prompt gets.

        In each encoder head it is the mean from the `count` tokens at `start`, and in each decoder
        head that of the first step.
        """
        found: list[Tensor] = []

        def watch(_: int, weights: Tensor) -> None:
            found.append(weights[:, start : start + count].float().mean(1))

        states = t5.encode(self._network, tokens, watch)
        t5.decode(self._network, [states], self._start, lambda _, each: found.append(each))
        return torch.cat(found).T.cpu().numpy()

    def _batches(self, prompts: Sequence[Prompt], indices: list[int]) -> Iterator[list[int]]:
        def padded(index: int) -> int:
            return self._padded(len(prompts[index].tokens))

        if self._one_step:
            yield from chunked(indices, _T5_BATCH_PROMPTS)
            return
        for length, group in groupby(sorted(indices, key=padded), padded):
            yield from chunked(group, max(1, _BATCH_TOKENS // length))

    def _padded(self, length: int) -> int:
        """A prompt's padding depends on its own length alone, because it sways the rounding."""
        rounded = length + -length % _LENGTH_STEP
        return min(rounded, self.max_tokens) if length <= self.max_tokens else rounded

    @torch.inference_mode()
    def _run(self, prompts: Sequence[Prompt]) -> list[Output]:
        gazes = [Gaze(prompt, self.heads) for prompt in prompts]
        if self._one_step:
            pairs = zip(prompts, gazes, strict=True)
            states = [t5.encode(self._network, prompt.tokens, gaze.watch) for prompt, gaze in pairs]
            logits = self._network.lm_head(t5.decode(self._network, states, self._start)).cpu()
        else:
            logits = self._forward([prompt.tokens for prompt in prompts])
        if not logits.isfinite().all():
            raise self.files.error("its scores are not finite")
        return list(map(Output, logits.numpy(), (gaze.attention() for gaze in gazes)))

    def _forward(self, prompts: Sequence[list[int]]) -> Tensor:
        length = self._padded(len(prompts[0]))
        ids = torch.tensor([prompt + [0] * (length - len(prompt)) for prompt in prompts])
        last = torch.tensor([len(prompt) - 1 for prompt in prompts])
        inputs = {
            "input_ids": ids,
            "attention_mask": (torch.arange(length) <= last[:, None]).long(),
        }
        if self._config.is_encoder_decoder:
            start = [self._start, *self.prompter.lead]
            # With a spare position, a lone prompt takes the kernels, and the rounding, of a batch.
            inputs["decoder_input_ids"] = torch.tensor([[*start, 0]] * len(prompts))
            last.fill_(len(start) - 1)
        inputs = {key: value.to(self.device) for key, value in inputs.items()}
        return self._network(**inputs, use_cache=False).logits.cpu()[range(len(prompts)), last]

    @cached_property
    def _start(self) -> int:
        """The decoder's first token: as `generate` finds it, or else the pad, as in T5."""
        sources = (self._network.generation_config, self._config, self.files.tokenizer)
        for name in ("decoder_start_token_id", "bos_token_id", "pad_token_id"):
            for source in sources:
                if (token := getattr(source, name, None)) is not None:
                    return token
        raise self.files.error("its config has no decoder_start_token_id")

    @cached_property
    def _network(self) -> Any:
        seq2seq = self._config.is_encoder_decoder
        auto_class = "AutoModelForSeq2SeqLM" if seq2seq else "AutoModelForCausalLM"
        network = self.files.network(auto_class, self.dtype)
        _keep_outputs(network, list(self.prompter.labels.values()))
        return network.to(self.device)

    @cached_property
    def _identity(self) -> Any:
        stamps = self.files.identity
        return _FORMAT, stamps, str(self.dtype), self.device.type, self.prompter.labels


@lru_cache(maxsize=3)
def pretrained(name: str, device: torch.device, precision: Precision, chat: bool) -> Pretrained:
    """One copy for all the folds, seeds and readers of a process."""
    return Pretrained(name, device, precision, chat)


def _is_encoder(config: Any) -> bool:
    """transformers would load BERT as a causal model, and its answers would be noise."""
    from transformers import MODEL_FOR_MASKED_LM_MAPPING

    writes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    return not writes and type(config) in MODEL_FOR_MASKED_LM_MAPPING


def _keep_outputs(network: Any, tokens: list[int]) -> None:
    """Cut the output layer down to these tokens, in float32: bfloat16 would make many ties."""
    head = network.get_output_embeddings()
    for name, values in list(head.named_parameters()):
        setattr(head, name, nn.Parameter(values[tokens].float(), requires_grad=False))
    head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
    if hasattr(network, "final_logits_bias"):  # BART and its kin add this outside the layer.
        network.final_logits_bias = network.final_logits_bias[:, tokens]
