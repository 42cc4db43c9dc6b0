import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.outline import Outline, plain_text
from tests.text.trees import assert_well_formed


def as_read(annotator, text):
    [document] = annotator.parse([text])
    assert_well_formed(document)
    return [document.as_read(sentence) for sentence in document.sentences]


@pytest.mark.parametrize(
    "marked",
    [
        "Ida keeps bees.[1] They sting.[2][note 3] Rain & wind came.[citation needed]",
        "Ida keeps bees[1]. They sting. [2, 3] Rain & wind came.[^4]",
        "Ida keeps bees.¹ They sting.<sup>2</sup> Rain &amp; wind came.",
        '<div class="a">\n<p>Ida keeps <a href="x.html?a>b">bees</a>.</p><!-- x --><p>They&nbsp;'
        "sting.<br/>Rain &#38; wind came.</p></div><script>if (a < b) run()</script>",
        "Ida **keeps [bees](http://a.org/b_(c))**. *They sting. Rain* & `wind` _came_.",
        "> Ida keeps\n> bees. They sting.\n\n---\n\nRain & wind came.",
    ],
)
def test_markup_is_not_words(annotator, marked):
    plain, document = annotator.parse(["Ida keeps bees. They sting. Rain & wind came.", marked])
    assert [(t.spelling, t.head) for t in document.tokens] == [
        (t.text, t.head) for t in plain.tokens
    ]
    assert [each.split() for each in as_read(annotator, marked)] == [
        each.split() for each in as_read(annotator, plain.text)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "x < 5 and y > 2, or a<b and c>d",
        "a List<int>, spelt with <ea>",
        "The <p> tag opens a paragraph",
        "items[1] = items[0] in [0, 1]",
        '"[T]he end", he said, "[a] fine one"',
        "M*A*S*H, 2*3*4 and *.txt or *.py",
        "__init__ and snake_case_name, or ____ and ____",
        "``Chasing Cars'' means `chum' or `buddy'",
        "AT&T; R&D; 10² or (a + b)²",
        "<b></b>",
        "[1]",
        "> 5",
        "1. May",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert plain_text(text) == text


def test_code_and_powers_keep_their_meaning():
    assert plain_text("Use `<b>*a*</b>` for 10<sup>2</sup>") == "Use <b>*a*</b> for 10^2"


ROWS = ["Boat; Seats; Fare", "Boat: Skiff; Seats: 2; Fare: $9", "Boat: St. Anne; Fare: $14"]


@pytest.mark.parametrize(
    "table",
    [
        "| Boat | Seats | Fare |\n|---|--:|---|\n| Skiff | 2 | $9 |\n| St. Anne | | $14 |",
        "Boat | Seats | Fare\n--- | --- | ---\nSkiff | 2 | $9\nSt. Anne | | $14",
        "Boat\tSeats\tFare\r\nSkiff\t2\t$9\r\nSt. Anne\t\t$14",
        "Boat      Seats  Fare\nSkiff         2    $9\nSt. Anne          $14",
        "<table><tr><th>Boat</th><th>Seats</th><th>Fare</th></tr>\n<tr>\n<td><p>Skiff</p></td>"
        "<td>2</td><td>$9</td></tr><tr><td>St. Anne</td><td></td><td>$14</td></tr></table>",
    ],
)
def test_a_row_is_a_sentence_that_names_its_columns(annotator, table):
    assert as_read(annotator, table) == ROWS
    assert annotator.parse([table])[0].sentences[1].context == "Boat, Seats, Fare"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "# Ferry\n## May\n- runs daily\n  - not at night\n## June\nIt rests. We mend it.",
            "Ferry|Ferry: May|Ferry: May: runs daily|Ferry: May: runs daily: not at night"
            "|Ferry: June|Ferry: June: It rests.|Ferry: June: We mend it.",
        ),
        (
            "<h2>Fares</h2><ul><li>adults pay</li><li>dogs go free</li></ul><p>no cards</p>",
            "Fares|Fares: adults pay|Fares: dogs go free|Fares: no cards",
        ),
        (
            "The ferry is old.\nHistory[edit]\nIt was built here.\nFares\nAdults pay two pounds.",
            "The ferry is old.|History|History: It was built here.|Fares"
            "|Fares: Adults pay two pounds.",
        ),
        (
            "To board:\n1. Show a ticket\n2. Sit down\nThe trip is short.",
            "To board:|To board: 1. Show a ticket|To board: 2. Sit down|The trip is short.",
        ),
        (
            "[10:02] ann: who has the key\n[10:03] Will: I do. It is here",
            "[10:02] ann: who has the key|[10:03] Will: I do.|Will: It is here",
        ),
        (
            "Home page\nOur boats and what they cost\nContact us\nWe sail daily",
            "Home page|Our boats and what they cost|Contact us|We sail daily",
        ),
        (
            "Ann  10:32 AM\nis it open\nBo Li  10:33 AM\nNot yet",
            "Ann  10:32 AM|Ann 10:32 AM: is it open|Bo Li  10:33 AM|Bo Li 10:33 AM: Not yet",
        ),
        (
            "<h1>Fares</h1><p hidden>We sail\ndaily</p><p>Ask</p><p>Pay</p><!-- not closed",
            "Fares|Fares: We sail\ndaily|Fares: Ask|Fares: Pay|Fares: <!-- not closed",
        ),
        ("Born | 1950\nDied | 2001\nHome | Leith", "Born; 1950|Died; 2001|Home; Leith"),
        (
            "Run:\n```sh\n# as root\nmake all\n```\nthen wait",
            "Run:|Run: # as root|Run: make all|then wait",
        ),
    ],
)
def test_sentences_keep_their_context(annotator, text, expected):
    assert as_read(annotator, text) == expected.split("|")


def test_prose_has_no_context(annotator):
    text = (
        "The Ferry\nAnn rowed.  Bo sang to\nAnn.  She said: no.\n\n- Why not? said Bo.\n\n- Hush."
    )
    [document] = annotator.parse([text])
    assert {(each.context, each.rendering) for each in document.sentences} == {("", "")}
    assert "".join(token.text for token in document.tokens) == "".join(text.split())


def test_a_chats_speaker_is_who_says_i(annotator):
    [chat] = annotator.parse(["[10:02] ann: who has the key\n[10:03] bo: I have it"])
    speakers = {
        chat.tokens[each.pronoun].text: chat.tokens[each.referents[0]].text
        for each in resolve_pronouns(chat).references
    }
    assert speakers["I"] == "bo"


def test_no_sentence_is_endless(annotator):
    [document] = annotator.parse(["red, " * 400])
    assert max(each.stop - each.first for each in document.sentences) <= 251


@pytest.mark.parametrize(
    "text",
    [
        "Boats\n\nAnn rowed.\nBo sang.\n\nCy slept.",
        "Ann rowed. Bo sang.\nCy slept.",
        "<h1>Boats</h1><p>Ann rowed. Bo sang.</p><p>Cy slept.</p>",
        "Ann rowed out over\nthe cold, grey bay.\nShe was glad that\nBo sang.\nCy slept.",
    ],
)
def test_paragraphs(text):
    found = [text[start:end].split() for start, end in Outline(text).paragraphs()]
    assert [(words[0], words[-1]) for words in found] == [("Ann", "sang."), ("Cy", "slept.")]


PIECES = [*"\n\n\n\t |#-*`>.:", "  ", "- ", "# ", "---", "```", "1. ", "Al: ", "ran", "Will", "[1]"]
PIECES += ["<p>", "</p>", "<tr>", "<td>", "<li>", "<h1>", "&amp;", "\u200b"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_markup_leaves_every_word_in_order(text):
    outline = Outline(text)
    spans = [outline.to_original(*span) for span in outline.spans()]
    assert spans == sorted(spans) and all(start < end for start, end in spans)
    read = " ".join(outline.text[start:end] for start, end in outline.spans())
    assert read.count("Will") == text.count("Will") or "```" in text
    assert spans or not outline.text.strip()
    outline.paragraphs()
