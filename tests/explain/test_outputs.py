import json
import random
from dataclasses import asdict, replace
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace as changed

from mc_latent import Example
from mc_latent.cli import main
from mc_latent.data import sample_stories
from mc_latent.explain.arcs import LABEL_SIZE, lay_out, text_width
from mc_latent.explain.facts import Arc
from mc_latent.explain.formatting import Numbers
from mc_latent.explain.grid import make_grid
from mc_latent.explain.report import report_html
from mc_latent.explain.what_if import WhatIf

MODEL = ("--model", "structured")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_picture_is_inert_and_keeps_text_as_text(seeded, markup):
    page = Page(WhatIf.of(seeded, markup).reword(options={1: "<img>"}).to_html())
    assert not page.tags & {"script", "img", "link", "a"}
    assert not page.attributes & {"id", "src", "href", "onerror", "onclick"}
    assert markup.question in page.text
    assert markup.options[0] in page.text


def test_highlights_lose_no_text(why):
    matched = why.options[why.index].matches
    for sentence in why.sentences:
        text = "".join(piece.text for piece in why.passage.pieces(sentence.number, matched))
        assert text == why.sentence_text(sentence.number)


def test_gold_evidence_is_marked_to_the_character(why):
    start = why.example.passage.index("a tub")
    marked = replace(why, example=replace(why.example, evidence=[(start, start + 5)]))
    found = [piece for n in range(1, 14) for piece in marked.passage.pieces(n) if piece.gold]
    assert ([piece.text for piece in found], marked.gold) == (["a tub"], [7])
    assert "Gold evidence: sentence 7" in marked.to_text()


def test_a_joined_emoji_is_one_word(seeded):
    family, flag = "👩\u200d👩\u200d👧", "🇳🇴"
    example = Example(f"Ada drew {family} at home.", f"Who drew {family} or {flag}?", ["Ada", "Bo"])
    why = WhatIf.of(seeded, example)
    grid = make_grid(why.passage, why.support("question_tree"), Numbers(2))
    shown = [column.text for column in grid.columns]
    assert list(dict.fromkeys(shown)) == ["Who", "drew", family, "or", flag, "?"]
    assert family in [piece.text for piece in why.passage.pieces(1, [(9, 10)])]


def test_a_tie_is_not_called_wrong(why):
    options = [changed(each, score=float(n in (0, 2))) for n, each in enumerate(why.options)]
    tied = replace(why, options=options, index=0)
    assert (tied.tied, tied.to_text().count("(tie)")) == ([0, 2], 2)
    assert "✗ wrong" not in tied.to_html()
    assert "✗ wrong" in replace(tied, example=replace(why.example, answer=1)).to_html()


def test_answerable_reading_and_no_evidence_show_in_every_form(why):
    options = [changed(each, evidence=[]) for each in why.options]
    unsure = replace(why, options=options, answerable=0.12, read=(2, 3, 4, 9))
    text, picture = unsure.to_text(), Page(unsure.to_html()).text
    assert "Answerable from the passage: 12%\nNo evidence for" in text
    assert "The language model read sentences 2–4, 9" in text
    for words in ("answerable 12%", "with no evidence for", "language model: 4 of 13"):
        assert words in picture
    assert "answerable 12%" in report_html("t", ["m"], [[unsure]], lambda *_: 1)


def test_nbconverts_sanitiser_keeps_the_text_form_whole(why):
    filters = pytest.importorskip("nbconvert.filters")
    assert why.to_text() in Page(filters.clean_html(why.to_html())).text


def test_the_terminal_form_fits_and_holds_no_control_code(seeded, markup, why):
    text = WhatIf.of(seeded, markup).to_text(60)
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 60
    assert "7  Zara kept the turtle in a tub in the garage." in str(why)
    assert "garage→7" in str(why)


def test_arcs_that_share_a_gap_differ_in_height_and_fit_their_labels():
    rng = random.Random(0)
    for size in range(2, 30):
        arcs = [Arc(rng.randrange(n), n, "x" * rng.randint(1, 14)) for n in range(1, size)]
        placed = lay_out([10] * size, arcs).arcs
        for one, other in combinations(placed, 2):
            if max(one.arc.head, other.arc.head) < min(one.arc.dependent, other.arc.dependent):
                assert one.height != other.height
        for each in placed:
            assert each.end - each.start >= text_width(each.arc.label, LABEL_SIZE)


def test_figures_save_as_svg_and_pdf(seeded, markup, tmp_path):
    why = WhatIf.of(seeded, replace(markup, passage=markup.passage.replace("\x1b", "")))
    for figure in (why.plot_tree(), why.plot_heat_map("sentence_pair", "B")):
        figure.savefig(tmp_path / "figure.pdf")
        figure.savefig(tmp_path / "figure.svg")
        assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")
        assert "Ada drew" in (tmp_path / "figure.svg").read_text()


def test_the_report_averages_credit_over_answered_questions(why):
    def variant(answer, classes):
        return [replace(why, example=replace(why.example, answer=answer), classes=classes)]

    questions = [
        variant(0, ["who"]),
        variant(1, ["who"]),
        variant(2, ["why"]),
        variant(None, ["why"]),
    ]
    html = report_html("t", ["m"], questions, lambda example, _: example.answer / 2)
    assert "all43 of 4 graded50.0%kind: multiple43 of 4 graded50.0%who225.0%" in Page(html).text
    assert "why21 of 2 graded100.0%" in Page(html).text
    assert "Wrong only" not in report_html("t", ["m"], questions[3:], pytest.fail)


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "questions.jsonl"
    rows = [{**asdict(example), "evidence": []} for example in sample_stories("dev")[:2]]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_the_command_prints_text_or_writes_json_or_a_page(questions, tmp_path, capsys):
    assert main(["explain", questions, *MODEL]) == 0
    assert capsys.readouterr().out.count("Evidence for") == 2
    assert main(["explain", questions, *MODEL, "--output", str(tmp_path / "out.jsonl")]) == 0
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["example"]["id"][-3:] for line in lines] == ["0.0", "0.1"]
    page = tmp_path / "out.html"
    assert main(["explain", questions, *MODEL, "--compare", "paper", "--output", str(page)]) == 0
    assert page.read_text().count("data-picture=") == 4
    assert str(tmp_path) not in page.read_text()


def test_one_question_gets_the_picture_itself(tmp_path):
    story, page = tmp_path / "story.txt", tmp_path / "out.html"
    story.write_text("Ada ran home.")
    asked = ["--question", "Who ran?", "--options", "Ada", "Bo"]
    assert main(["explain", str(story), *asked, *MODEL, "--output", str(page)]) == 0
    assert "script" not in Page(page.read_text()).tags
    assert "Who ran?" in page.read_text()


def test_the_command_refuses_before_it_writes(questions, tmp_path, capsys):
    for words, message in [
        (["--output", questions], "would overwrite the input"),
        (["--output", str(tmp_path / "out.pdf")], "must end in .html"),
        (["--compare", "paper"], "--compare needs --output"),
        (["--compare", "nothing", "--output", str(tmp_path / "out.html")], "neither a folder"),
    ]:
        assert main(["explain", questions, *MODEL, *words]) == 1
        assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["questions.jsonl"]
