"""FrameNet frames: which words are triggers, which frame each evokes, and its arguments."""

from collections.abc import Sequence

from msgspec.structs import replace

from mc_latent.text.document import Document, Frame
from mc_latent.text.frames.context import WORD_CLASSES, Candidate, Context
from mc_latent.text.frames.lexicon import Sense, shipped_lexicon


def find_frames(document: Document, *, arguments: bool = True) -> Document:
    """Fill `frames`, in the order of their triggers, unless the user already has.

    Auxiliaries, names and light verbs are no triggers, and a phrase such as "living room" is one.
    A linear model chooses each trigger's sense. An argument is a head word, not a span.
    """
    if document.frames is not None:
        return document
    context = Context(document, shipped_lexicon())
    chosen = {
        index: choose_sense(context, index, candidates)
        for index, token in enumerate(document.tokens)
        if token.pos in WORD_CLASSES and (candidates := context.candidates(index))
    }
    frames = []
    # "Living" in "living room" evokes nothing of its own.
    covered = {place for candidate in chosen.values() for place in candidate.covers}
    for index, candidate in chosen.items():
        if index not in covered:
            sense = context.lexicon.senses[candidate.sense]
            found = label_arguments(context, index, sense, candidate.covers) if arguments else ()
            frames.append(Frame(sense.frame, index, found))
    return replace(document, frames=tuple(frames))


def choose_sense(context: Context, index: int, candidates: Sequence[Candidate]) -> Candidate:
    """The candidate that the linear model scores highest; of equals, the first."""
    if len(candidates) == 1:
        return candidates[0]
    lexicon, features = context.lexicon, context.features(index)

    def score(candidate: Candidate) -> int:
        sense = lexicon.senses[candidate.sense]
        total = sense.bias + lexicon.link_weights.get(candidate.link, 0)
        for weights in (sense.weights, lexicon.frame_weights.get(sense.frame, {})):
            for feature in features:
                if feature in weights:
                    total += weights[feature]
        return total

    return max(candidates, key=score)


def label_arguments(
    context: Context, index: int, sense: Sense, covered: Sequence[int] = ()
) -> tuple[tuple[str, int], ...]:
    """Each frame element with the word whose path most often fills it, in the text's order."""
    usual = context.lexicon.roles.get(f"{sense.frame}.{sense.word_class}", {})
    best: dict[str, tuple[int, int]] = {}
    for path, word in context.arguments(index):
        role, share = sense.roles.get(path) or usual.get(path) or ("", 0)
        if role and word not in covered and share > best.get(role, (0, 0))[0]:
            best[role] = share, word
    return tuple(sorted(((role, word) for role, (_, word) in best.items()), key=lambda r: r[1]))
