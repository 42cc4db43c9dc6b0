"""English verb forms, to undo do-support: "did ... buy" becomes "bought"."""

import re

# Base, past, and the past participle where it differs from the past.
_IRREGULAR_VERBS = """
arise arose arisen, awake awoke awoken, be was been, bear bore borne, beat beat beaten,
become became become, begin began begun, bend bent, bet bet, bid bid, bind bound, bite bit bitten,
bleed bled, blow blew blown, break broke broken, breed bred, bring brought, broadcast broadcast,
build built, burst burst, buy bought, cast cast, catch caught, choose chose chosen, cling clung,
come came come, cost cost, creep crept, cut cut, deal dealt, dig dug, do did done, draw drew drawn,
drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
fight fought, find found, flee fled, fling flung, fly flew flown, forbid forbade forbidden,
forget forgot forgotten, forgive forgave forgiven, freeze froze frozen, get got gotten,
give gave given, go went gone, grind ground, grow grew grown, hang hung, have had, hear heard,
hide hid hidden, hit hit, hold held, hurt hurt, keep kept, kneel knelt, know knew known, lay laid,
lead led, leave left, lend lent, let let, lie lay lain, light lit, lose lost, make made, mean meant,
meet met, pay paid, put put, quit quit, read read, ride rode ridden, ring rang rung,
rise rose risen, run ran run, say said, see saw seen, seek sought, sell sold, send sent, set set,
shake shook shaken, shed shed, shine shone, shoot shot, show showed shown, shrink shrank shrunk,
shut shut, sing sang sung, sink sank sunk, sit sat, sleep slept, slide slid, speak spoke spoken,
speed sped, spend spent, spin spun, spit spat, split split, spread spread, spring sprang sprung,
stand stood, steal stole stolen, stick stuck, sting stung, stink stank stunk, strike struck,
swear swore sworn, sweep swept, swim swam swum, swing swung, take took taken, teach taught,
tear tore torn, tell told, think thought, throw threw thrown, wake woke woken, wear wore worn,
weave wove woven, weep wept, win won, wind wound, write wrote written
"""
_IRREGULAR = {
    base: {"VBD": forms[0], "VBN": forms[-1]}
    for base, *forms in map(str.split, _IRREGULAR_VERBS.split(","))
}
_PREFIX = re.compile(r"(?:baby|fore|mis|out|over|re|under|un|up|with)(?=.{2})(?!lay$)")
# One syllable, or a stressed last one, ending in a single vowel and consonant.
_DOUBLES = re.compile(
    r"(?:qu|squ|[^aeiou]*)[aeiou][bdgklmnprtvz]"
    r"|(?:ad|com|o|per|sub|trans)mit|(?:con|de|pre|re|trans)fer|(?:com|ex|pro|re)[bp]el"
    r"|begin|control|equip|forget|kidnap|occur|patrol|program|regret|unplug|unwrap|unzip|upset"
)


def inflect(lemma: str, tag: str) -> str:
    """The form of a verb that a Penn Treebank tag names.

    >>> [inflect("buy", "VBD"), inflect("carry", "VBZ"), inflect("stop", "VBG")]
    ['bought', 'carries', 'stopping']
    """
    if tag == "VBZ":
        return _third_person(lemma)
    if tag == "VBG":
        return _gerund(lemma)
    if tag in ("VBD", "VBN"):
        return _past(lemma, tag)
    return "are" if (lemma, tag) == ("be", "VBP") else lemma


def _third_person(lemma: str) -> str:
    if lemma in ("be", "have"):
        return "is" if lemma == "be" else "has"
    if re.search("[^aeiou]y$", lemma):
        return lemma[:-1] + "ies"
    return lemma + ("es" if re.search("(?:[sxz]|[cs]h|[^aeiou]o)$", lemma) else "s")


def _gerund(lemma: str) -> str:
    if lemma.endswith("ie"):
        return lemma[:-2] + "ying"
    return (lemma[:-1] if re.search(".[^eoy]e$", lemma) else _doubled(lemma)) + "ing"


def _past(lemma: str, tag: str) -> str:
    if lemma in _IRREGULAR:
        return _IRREGULAR[lemma][tag]
    if (prefix := _PREFIX.match(lemma)) and lemma[prefix.end() :] in _IRREGULAR:
        return prefix[0] + _IRREGULAR[lemma[prefix.end() :]][tag]
    if re.search("[^aeiou]y$", lemma):
        return lemma[:-1] + "ied"
    return lemma + "d" if lemma.endswith("e") else _doubled(lemma) + "ed"


def _doubled(lemma: str) -> str:
    return lemma + lemma[-1] if _DOUBLES.fullmatch(lemma) else lemma
