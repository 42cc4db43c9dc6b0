"""The picture of a verdict on a claim: each word at its place, and what the judge read."""

from collections.abc import Iterable, Iterator
from typing import Any

from markupsafe import Markup
from msgspec.structs import replace

from mc_latent.explain.facts import Sentence, WordAlignment
from mc_latent.explain.findings import Findings
from mc_latent.explain.formatting import Numbers, clip, percent, source_name
from mc_latent.explain.grid import Grid, make_grid
from mc_latent.explain.marks import MarkedText
from mc_latent.explain.rendering import render
from mc_latent.explain.terminal import wrapped


def claim_picture(verdict: Any) -> str:
    """Of a reader's `Verdict`, without the style sheet."""
    sentences = []
    for each in verdict.sentences or [verdict]:
        why = each.prediction.explain()
        spans = {(span.start - each.start, span.end - each.start) for span in each.unsupported}
        text = MarkedText(each.text, [Sentence(1, 0, len(each.text))])
        grid = _grid(why, each.unsupported_tokens) if why.supports() else None
        sentences.append((each, text.pieces(1, spans), why.options[0], grid))
    return render("claim.html", verdict=verdict, sentences=sentences)


def claims_page(title: str, summary: str, pictures: Iterable[str]) -> str:
    """One page for many of `claim_picture`'s results."""
    return render("claims.html", title=title, summary=summary, pictures=map(Markup, pictures))


def claim_text(verdict: Any, width: int = 100) -> str:
    """The form for a terminal."""

    def lines(each: Any) -> Iterator[tuple[str, str]]:
        yield f"{each.label} ({percent(each.probability)} supported): ", each.text
        if each.unsupported:
            yield "  No support for: ", " / ".join(span.text for span in each.unsupported)
        for name, label in each.disagreement.items():
            yield "  Sources disagree: ", f"{label} by {source_name(name)}"
        for one in each.evidence:
            name = source_name(one.source)
            yield "  Evidence: ", clip(f"[{name}] {one.text}" if name else one.text, 600)

    return wrapped((line for each in verdict.sentences or [verdict] for line in lines(each)), width)


def _grid(why: Findings, unsupported: frozenset[int]) -> Grid:
    """The judge gives the verdict, so the alignment's scores are left out."""
    support, words = why.support(), []
    for position, word in enumerate(support.words):
        # A pill would show an unsupported word as matched, unless it is the hollow kind.
        place = None if position in unsupported and not word.unmatched else word.sentence
        cells = {place: 0.0} if place else {}
        shown = replace(word, sentence=place, max_marginals=cells, share=None)
        words.append(
            replace(shown, unsupported=position in unsupported, match=place and word.match)
        )
    arcs = [replace(arc, share=None) for arc in support.arcs if arc.label]
    return make_grid(why.passage, WordAlignment(words, arcs), Numbers(0))
