"""φ_a of Li, Wu and Lan 2018: support sentences for the trigger and arguments of each frame.

The paper does not list its features, so they are φ_t's, on the union of one frame's sentences.
"""

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.paper import union_table
from mc_latent.features.passage import remembered
from mc_latent.features.question import Question, TextKind
from mc_latent.features.structures import (
    MAX_FRAMES,
    Structure,
    Variables,
    candidate_sentences,
    stack_options,
    support_tuples,
)
from mc_latent.features.table import Table
from mc_latent.features.terms import Text
from mc_latent.text.frames import find_frames

_Tuples = dict[int, tuple[np.ndarray, np.ndarray]]
"""By trigger: sentences and tokens, [members, K]. The first member is the trigger."""


def _frame_tuples(question: Question, text: Text) -> _Tuples:
    tuples = {}
    for frame in (find_frames(text.document).frames or ())[:MAX_FRAMES]:
        if trigger := candidate_sentences(question, text, frame.trigger, frame.name):
            arguments = [candidate_sentences(question, text, word) for _, word in frame.arguments]
            tuples[frame.trigger] = support_tuples(question, [trigger, *filter(None, arguments)])
    return tuples or {-1: support_tuples(question, [])}


@remembered
def _tuples(question: Question, span: TextKind) -> list[_Tuples]:
    return [_frame_tuples(question, text) for text in question.texts(span)]


def _variables(frames: _Tuples) -> Variables:
    sentences, occurrences = (
        pad([members[0] for members in part], -1) for part in zip(*frames.values(), strict=True)
    )
    triggers = np.array(list(frames))
    return Variables(
        np.full_like(triggers, -1), triggers, sentences, occurrences, np.array(len(frames))
    )


def argument_tuples(span: TextKind) -> Structure:
    """An independent variable for each frame. Alignments show where its trigger goes."""
    return Structure(
        f"frame arguments of {span}",
        span,
        lambda question: stack_options([_variables(each) for each in _tuples(question, span)]),
    )


def frame_arguments(span: TextKind) -> Table:
    """φ_a, for the frames of one span."""
    return union_table(
        f"φ_a on {span}",
        lambda x: [[sentences for sentences, _ in each.values()] for each in _tuples(x, span)],
    )
