"""A later sentence that may put one option in another's place: "it has moved to Hull instead".

Shown both versions, the judges side with the first, which has the question's words. Shown the
revision alone, the entailment model says which options it rules out.
"""

import re
from collections import Counter
from typing import NamedTuple

from mc_latent.features.terms import Text
from mc_latent.model.decision import Decision

_REVISING = re.compile(
    r"\b(?:instead|actually|in fact|after all|in the end|turn(?:ed|s) out|no longer|make that"
    r"|(?:is|are|will|has|have) (?:now|since)|update[ds]?|correct(?:ion|ed)|amend(?:ed|ment)"
    r"|revised|changed|switched|moved|postponed|rescheduled|relocated|renamed|reassigned|extended"
    r"|put (?:back|off)|pushed (?:back|to)|brought forward|(?:takes?|taken|took|taking) over"
    r"|replace[ds]|in (?:his|her|its|their) place|later (?:found|showed|said|admitted))\b",
    re.IGNORECASE,
)


class Revision(NamedTuple):
    """A sentence, and the options that it mentions."""

    slot: int
    options: list[int]


def find_revision(decision: Decision, row: int) -> Revision | None:
    """The last mention of an option that follows a rival's, and whose wording revises something."""
    mentions = _mentions(decision, row)
    [passage], starts = (
        decision.batch.documents[row]["passage"],
        decision.batch.sentences[row, :, 0],
    )
    for slot in sorted(set().union(*mentions), reverse=True):
        sentence = passage.sentence_at(int(starts[slot]))
        named = [option for option, slots in enumerate(mentions) if slot in slots]
        earlier = {
            option
            for option, slots in enumerate(mentions)
            for each in slots
            if each < slot and passage.sentence_at(int(starts[each])).source == sentence.source
        }
        is_rival = bool(earlier) and len(earlier.union(named)) > 1
        if is_rival and _REVISING.search(passage.text[sentence.start : sentence.end]):
            return Revision(slot, named)
    return None


def _mentions(decision: Decision, row: int) -> list[set[int]]:
    """For each option, the sentences where half of the words that only it has could align."""
    documents = decision.batch.documents[row]
    passage, asked = Text(documents["passage"][0]), Text(documents["q"][0])
    terms = [
        {each.terms[word] for word in each.content_words} for each in map(Text, documents["a"])
    ]
    holders = Counter(term for each in (*terms, set(asked.terms)) for term in each)
    found = []
    for option, hypothesis in enumerate(map(Text, documents["q∘a"])):
        own, matches = {term for term in terms[option] if holders[term] == 1}, set()
        for each in decision.alignments.values():
            if each.structure.span == "q∘a":
                columns = each.words, each.trees.occurrences, each.trees.sentences
                for word, *states in zip(*(x[row, option].tolist() for x in columns), strict=True):
                    matches |= {
                        (slot, hypothesis.terms[word])
                        for token, slot in zip(*states, strict=True)
                        if min(word, token, slot) >= 0
                        and passage.terms[token] == hypothesis.terms[word]
                    }
        counts = Counter(slot for slot, term in matches if term in own)
        found.append({slot for slot, count in counts.items() if 2 * count >= len(own)})
    return found
