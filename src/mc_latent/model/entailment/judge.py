"""A Hugging Face entailment model, whatever its labels' order."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from boltons.cacheutils import LRU
from boltons.iterutils import chunked
from scipy.special import log_softmax
from torch import Tensor

from mc_latent.features.cache import Cache
from mc_latent.model.entailment.deberta import Deberta, is_version_3
from mc_latent.text.pretrained import Precision, PretrainedFiles, dtype_for

LABELS = ("supported", "contradicted", "not stated")
SUPPORTED, CONTRADICTED, NOT_STATED = range(3)

_NAMES = (("entail", "support"), ("contradict", "refute"), ("neutral", "not", "non", "nei"))
"""How models' own names for the `LABELS` start."""
_BATCH_PAIRS = 8
_RECENT_PAIRS = 256
"""What-if edits ask about the same pairs again."""

Pair = Mapping[str, list[int]]
"""A premise and a hypothesis, as the network's inputs."""


class Judge:
    """By name or folder. Its weights load when a pair needs them."""

    def __init__(self, name: str, device: torch.device, precision: Precision) -> None:
        self.name, self.device, self.dtype = name, device, dtype_for(device, precision)
        self.files = PretrainedFiles(name, "entailment model")
        self._outputs = self._find_labels()
        self._recent: LRU = LRU(_RECENT_PAIRS)

    def count(self, text: str) -> int:
        """How many tokens it takes in a pair."""
        plain = self._defused(text)
        return len(self.files.tokenizer(plain, add_special_tokens=False, verbose=False).input_ids)

    def judge(self, texts: Sequence[tuple[str, str]], cache: Cache | None = None) -> np.ndarray:
        """[pairs, 3]: the log-probabilities of the `LABELS`, for each premise and hypothesis."""
        rows = {each: self._recent.get(each) for each in texts}
        for each in [each for each in rows if cache and rows[each] is None]:
            rows[each] = cache.get(self._key(each))  # type: ignore[union-attr]
        lacking = [each for each in rows if rows[each] is None]
        for group in chunked(lacking, _BATCH_PAIRS):
            rows.update(zip(group, self._run(list(map(self._pair, group))), strict=True))
        if cache and lacking:
            with cache.writing():
                for each in lacking:
                    cache.put(self._key(each), rows[each])
        self._recent.update(rows)
        logits = np.array([rows[each][self._outputs] for each in texts]).reshape(-1, len(LABELS))
        if self._outputs[CONTRADICTED] == self._outputs[NOT_STATED]:
            logits[:, CONTRADICTED:] -= np.log(2)
        return log_softmax(logits, 1)

    def _find_labels(self) -> list[int]:
        """The output for each of the `LABELS`. A model of two has one for "not entailed"."""
        names = {at: name.lower() for at, name in self.files.config.id2label.items()}
        found = [[at for at in names if names[at].startswith(each)] for each in _NAMES]
        if len(names) == 2:
            found[CONTRADICTED] = found[NOT_STATED] = found[CONTRADICTED] + found[NOT_STATED]
        if len(names) > len(LABELS) or any(len(each) != 1 for each in found):
            raise self.files.error(
                f"its labels are {', '.join(names.values())}; expected entailment, neutral and "
                "contradiction in the id2label of its config.json"
            )
        return [each[0] for each in found]

    def _key(self, texts: tuple[str, str]) -> Any:
        return self.files.identity, str(self.dtype), self.device.type, dict(self._pair(texts))

    def _defused(self, text: str) -> str:
        """A user's "[SEP]" stays text."""
        for special in self.files.tokenizer.all_special_tokens:
            text = text.replace(special, " ".join(special))
        return self.files.legible(text)

    def _pair(self, texts: tuple[str, str]) -> Pair:
        return self.files.tokenizer(*map(self._defused, texts), verbose=False)

    @torch.inference_mode()
    def _run(self, pairs: Sequence[Pair]) -> list[np.ndarray]:
        logits = self._classify(pairs).float().cpu()
        if not logits.isfinite().all():
            raise self.files.error("its scores are not finite")
        return list(logits.numpy())

    @cached_property
    def _classify(self) -> Callable[[Sequence[Pair]], Tensor]:
        network = self.files.network("AutoModelForSequenceClassification", self.dtype)
        network.to(self.device)
        if is_version_3(network.config):
            quick = Deberta(network)
            return lambda pairs: quick([each["input_ids"] for each in pairs])

        def alone(pair: Pair) -> Tensor:
            """Padding would let a pair's neighbours sway its rounding."""
            inputs = {key: torch.tensor([each], device=self.device) for key, each in pair.items()}
            return network(**inputs).logits

        return lambda pairs: torch.cat(list(map(alone, pairs)))


@lru_cache(maxsize=2)
def shared_judge(name: str, device: torch.device, precision: Precision) -> Judge:
    """One copy for all the folds, seeds and readers of a process."""
    return Judge(name, device, precision)
