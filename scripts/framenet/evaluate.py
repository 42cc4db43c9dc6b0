"""Cross-validation over FrameNet's full-text documents."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from statistics import stdev

from tqdm import tqdm

from mc_latent.text.frames import choose_sense, label_arguments
from mc_latent.text.frames.lexicon import Lexicon
from scripts.framenet.inventory import Instance


def cross_validate(
    instances: list[Instance], fit: Callable[[set[str]], Lexicon], folds: int
) -> str:
    """A Markdown table. `fit` learns a lexicon without the documents that it is given."""
    documents = sorted({instance.source for instance in instances} - {""})
    random.Random(0).shuffle(documents)
    results: dict[str, list[list[bool]]] = defaultdict(lambda: [[] for _ in range(folds)])
    for fold in tqdm(range(folds), desc="Folds"):
        held_out = set(documents[fold::folds])
        lexicon = fit(held_out)
        uses = Counter((bool(i.source), i.sense) for i in instances if i.source not in held_out)
        for instance in instances:
            if instance.source in held_out:
                for measure, right in _judge(instance, lexicon, uses):
                    results[measure][fold].append(right)
    lines = ["| measure | cases | % | deviation over folds |", "| --- | --- | --- | --- |"]
    for measure, by_fold in sorted(results.items()):
        cases, spread = sum(map(len, by_fold)), stdev(sum(f) / len(f) for f in by_fold)
        share = sum(map(sum, by_fold)) / cases
        lines.append(f"| {measure} | {cases} | {100 * share:.1f} | {100 * spread:.1f} |")
    return "\n".join(lines)


def _judge(instance: Instance, lexicon: Lexicon, uses: Counter) -> Iterator[tuple[str, bool]]:
    context, senses = copy(instance.context), lexicon.senses
    context.lexicon = lexicon
    gold = senses[instance.sense]
    yield "targets that are triggers", bool(instance.found)
    for setting, candidates in (("word given", instance.given), ("as parsed", instance.found)):
        if not candidates:
            continue
        choices = {
            "by context": choose_sense(context, instance.trigger, candidates),
            "most frequent": max(candidates, key=lambda c: (uses[1, c.sense], uses[0, c.sense])),
        }
        is_ambiguous = len({senses[candidate.sense].frame for candidate in candidates}) > 1
        for method, choice in choices.items():
            for group in ("all", "ambiguous")[: 1 + is_ambiguous]:
                yield f"{setting}, {group}, {method}", senses[choice.sense].frame == gold.frame
    found = set(label_arguments(context, instance.trigger, gold))
    wanted = {(role, word) for word, role in instance.roles.items()}
    yield from (("arguments, precision", argument in wanted) for argument in found)
    yield from (("arguments, recall", argument in found) for argument in wanted)
