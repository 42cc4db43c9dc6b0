"""Learns which frame element each dependency path leads to, by counting."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from mc_latent.text.frames.lexicon import Lexicon, RoleCounts
from scripts.framenet.inventory import Instance

COMMON_PATH = 50
"""A path seen this often lends its usual element, such as Time, to frames that never showed it."""
LEAST_SHARE = 0.3
SMOOTHING = 1.0

_Shares = dict[str, float]


def fit_roles(
    lexicon: Lexicon, instances: list[Instance], elements: dict[str, list[str]]
) -> Lexicon:
    """Each sense's counts are smoothed towards its frame's, and those towards all frames'."""
    by_sense, by_frame, by_class = (defaultdict(lambda: defaultdict(Counter)) for _ in range(3))
    for instance in instances:
        sense = lexicon.senses[instance.sense]
        for path, word in instance.context.arguments(instance.trigger):
            role = instance.roles.get(word, "")
            by_sense[instance.sense][path][role] += 1
            by_frame[sense.frame, sense.word_class][path][role] += 1
            by_class[sense.word_class][path][role] += 1
    usual = {
        word_class: {path: seen for path, seen in paths.items() if seen.total() >= COMMON_PATH}
        for word_class, paths in by_class.items()
    }
    shares, tables = {}, {}
    for frame, word_class in sorted({(sense.frame, sense.word_class) for sense in lexicon.senses}):
        own, common = by_frame[frame, word_class], usual.get(word_class, {})
        shares[frame, word_class] = {
            path: _smooth(own[path], _prior(common.get(path, Counter()), elements[frame]))
            for path in sorted({*own, *common})
        }
        best = {path: _best(found) for path, found in shares[frame, word_class].items()}
        tables[f"{frame}.{word_class}"] = {path: role for path, role in best.items() if role[0]}
    senses = []
    for number, sense in enumerate(lexicon.senses):
        general, exceptions = shares[sense.frame, sense.word_class], RoleCounts()
        for path, seen in by_sense[number].items():
            role = _best(_smooth(seen, general[path], 2 * SMOOTHING))
            if role[0] != _best(general[path])[0]:
                exceptions[path] = role
        senses.append(replace(sense, roles=exceptions))
    return replace(lexicon, senses=senses, roles=tables)


def _prior(seen: Counter, elements: list[str]) -> _Shares:
    return {role: seen[role] / seen.total() for role in elements if role in seen}


def _smooth(seen: Counter, prior: _Shares, strength: float = SMOOTHING) -> _Shares:
    return {
        role: (seen[role] + strength * prior.get(role, 0)) / (seen.total() + strength)
        for role in sorted({*seen, *prior})
    }


def _best(shares: _Shares) -> tuple[str, int]:
    role = max(shares, key=shares.__getitem__, default="")
    return (role, round(100 * shares[role])) if role and shares[role] >= LEAST_SHARE else ("", 0)
