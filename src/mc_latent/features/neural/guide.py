"""Where the answer lies, by a T5 model that reads the passage and the question, and no option."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from mc_latent.features.language_model.pretrained import Pretrained
from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.text.document import Document

_WINDOW = 1024
"""Pieces of the passage in one pass. Past this, attention's square starts to dominate the time."""
_LEAD_IN = 48
"""A window also reads so many pieces of the one before it."""
_MAX_WINDOWS = 8
"""Far above what a shortlist of ordinary sentences fills."""
_LENGTH_POWER = 0.3


@remembered
def guide_attention(question: Question, model: Pretrained) -> np.ndarray:
    """[tokens of the shortlist, heads]: the attention that each token gets.

    Of a long passage, the guide reads the sentences near the question's words. Other tokens get
    zeros, as all do where there is no question, but only a blank for a claim to fill.
    """
    passage = question.passage.document
    wanted = _tokens(passage, question.shortlist)
    found = np.zeros((len(wanted), model.head_count), np.float32)
    if question.text.words:
        read = _tokens(passage, question.sentences_near([question.text]))
        _, rows, places = np.intersect1d(read, wanted, assume_unique=True, return_indices=True)
        found[places] = _attention(passage, read, question.document, model)[rows]
    return found


def guide_interest(question: Question, model: Pretrained) -> np.ndarray:
    """[shortlist], up to 1: the attention of the heads that are known to find evidence."""
    sentences = [question.passage.document.sentences[number] for number in question.shortlist]
    lengths = np.array([each.stop - each.first for each in sentences])
    heads = [layer * model.files.config.num_heads + head for layer, head in model.heads]
    by_token = guide_attention(question, model)[:, heads].sum(1)
    interest = np.add.reduceat(by_token, lengths.cumsum() - lengths) / lengths**_LENGTH_POWER
    return interest / (interest.max() or 1)


def _attention(
    passage: Document, tokens: np.ndarray, question: Document, model: Pretrained
) -> np.ndarray:
    text, spans = _written(passage, tokens, model)
    pieces, offsets = _pieces(text, model)
    asked, _ = _written(question, range(len(question.tokens)), model)
    asking = _pieces(f"Question: {asked}", model)[0][:_WINDOW]
    ending = *asking, *_pieces("Answer:", model)[0], model.files.tokenizer.eos_token_id
    seen = []
    for first, start, stop in _windows(len(pieces)):
        prompt = *pieces[first:stop], *ending
        seen.append(model.look(prompt, stop - first, len(asking))[start - first : stop - first])
    attention = np.concatenate(seen)
    return _overlaps(spans, offsets[: len(attention)]) @ attention


def _tokens(passage: Document, sentences: np.ndarray) -> np.ndarray:
    chosen = [passage.sentences[number] for number in sentences]
    return np.concatenate([np.arange(each.first, each.stop) for each in chosen])


def _written(
    document: Document, tokens: Sequence[int] | np.ndarray, model: Pretrained
) -> tuple[str, np.ndarray]:
    """The tokens as a text, with their sentences' contexts, and each one's [start, end] there."""
    words, spans, length, end = [], [], 0, 0
    contexts = {each.first: each.context for each in document.sentences if each.context}
    for before, each in pairwise(document.sentences):
        if each.source != before.source:
            contexts[each.first] = f"Source {each.source + 1}: {each.context}".rstrip(": ")
    for index in tokens:
        token = document.tokens[index]
        word, gap = model.files.legible(token.spelling), " " * (token.start != end)
        if index in contexts:
            gap = f" {model.files.legible(contexts[index])}: "
        words.append(gap + word)
        length, end = length + len(gap + word), token.end
        spans.append((length - len(word), length))
    return "".join(words), np.array(spans)


def _pieces(text: str, model: Pretrained) -> tuple[list[int], np.ndarray]:
    """Without the special tokens that a user's text may spell."""
    tokenizer = model.files.tokenizer
    found = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    kept = ~np.isin(found["input_ids"], tokenizer.all_special_ids)
    offsets = np.array(found["offset_mapping"], int).reshape(-1, 2)
    return np.array(found["input_ids"], int)[kept].tolist(), offsets[kept]


def _windows(length: int) -> Iterator[tuple[int, int, int]]:
    """Where each window's lead-in starts, and its own pieces start and stop. They are even."""
    length = min(length, _MAX_WINDOWS * _WINDOW)
    count = max(1, -(-length // _WINDOW))
    for number in range(count):
        start = length * number // count
        yield max(0, start - _LEAD_IN), start, length * (number + 1) // count


def _overlaps(words: np.ndarray, pieces: np.ndarray) -> sparse.csr_array:
    """[words, pieces]: 1 where their spans overlap. Both are in order."""
    firsts = np.searchsorted(pieces[:, 1], words[:, 0], "right")
    stops = np.searchsorted(pieces[:, 0], words[:, 1]).clip(firsts)
    columns = np.concatenate(list(map(np.arange, firsts, stops)))
    rows = np.r_[0, (stops - firsts).cumsum()]
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, rows), (len(words), len(pieces)))
