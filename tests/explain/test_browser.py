import re
from dataclasses import replace

import pytest

from mc_latent.data import sample_stories
from mc_latent.explain.report import report_html
from mc_latent.explain.what_if import WhatIf
from mc_latent.training.metrics import credit

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def show(new_page, tmp_path):
    def shown(html, **settings):
        path = tmp_path / "page.html"
        path.write_text('<!doctype html><meta charset="utf-8">' + html, encoding="utf-8")
        return new_page(path.as_uri(), **settings)

    return shown


def test_clicks_and_keys_work_without_scripts(show, why):
    page = show(why.to_html(), java_script_enabled=False)
    passage, grid = page.locator(".m-passage:visible"), page.locator(".m-grid:visible")
    expect(passage.locator("mark").first).to_be_visible()
    expect(page.locator("pre")).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(grid).to_contain_text(f"support, for {'ABCD'[(why.index + 1) % 4]}")
    page.get_by_role("radiogroup").get_by_text("in a tub in the garage").click()
    page.locator(".m-tabs").get_by_text("answer tree").click()
    expect(grid.locator(".m-here")).to_have_text(["tub", "garage"])
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(grid.locator(".m-word")).to_have_text(["z", "z'"])
    page.locator(".m-more:visible").click()
    expect(grid.locator(".m-sentence:visible")).to_have_count(13)
    page.locator("summary:visible").first.press("Enter")
    expect(page.locator(".m-feature:visible")).to_have_count(7)


def test_each_pill_lies_under_its_word_and_beside_its_sentence(show, why):
    page = show(why.to_html())
    grid, words = page.locator(".m-grid:visible"), why.support().words
    pills = sorted(
        (pill.bounding_box() for pill in grid.locator(".m-here").all()), key=lambda b: b["x"]
    )
    tied = [(position, word) for position, word in enumerate(words) if word.sentence]
    for pill, (position, word) in zip(pills, tied, strict=True):
        column = grid.locator(".m-word").nth(position).bounding_box()
        number = page.locator("b", has_text=re.compile(f"^{word.sentence}$"))
        row = grid.locator(".m-sentence", has=number).bounding_box()
        assert column["x"] <= pill["x"] <= column["x"] + column["width"] - pill["width"]
        assert row["y"] <= pill["y"] <= row["y"] + row["height"] - pill["height"]


def test_two_copies_of_a_picture_do_not_clash(show, why):
    first, second = show(why.to_html() * 2).locator(".mcl").all()
    second.locator(".m-option").first.click()
    expect(second.locator(".m-grid:visible")).to_contain_text("for A")
    expect(first.locator(".m-grid:visible")).to_contain_text(f"for {'ABCD'[why.index]}")


def test_the_theme_follows_the_system_unless_the_notebook_sets_one(show, why):
    light, dark = "rgb(255, 255, 255)", "rgb(23, 27, 34)"
    for system, host, colour in [
        ("light", "", light),
        ("dark", "", dark),
        ("dark", 'data-jp-theme-light="true"', light),
        ("light", 'data-jp-theme-light="false"', dark),
    ]:
        page = show(f"<body {host}>{why.to_html()}", color_scheme=system)
        expect(page.locator(".mcl")).to_have_css("background-color", colour)


def test_without_its_style_sheet_the_picture_falls_back_to_text(show, why):
    page = show(re.sub("<style>.*</style>", "", why.to_html(), flags=re.S))
    assert page.locator("body").inner_text().strip() == why.to_text()


@pytest.mark.parametrize("width", [400, 1100])
def test_a_long_passage_with_ten_options_fits(show, seeded, long_question, width):
    why = WhatIf.of(seeded, long_question)
    page = show(why.to_html(), viewport={"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".mcl").bounding_box()["height"] < 2000
    expect(page.locator(".m-passage:visible")).to_contain_text("Mara hid the brass key")


def test_the_report_filters_sorts_and_draws(show, seeded, markup):
    examples = [*sample_stories("dev")[:8], markup]
    first = [WhatIf.of(seeded, example) for example in examples]
    first[0] = replace(first[0], example=replace(examples[0], answer=first[0].runner_up))
    second = [*first[:8], replace(first[8], index=first[8].runner_up)]
    page = show(report_html(markup.id, ["one", markup.id], zip(first, second, strict=True), credit))
    rows = page.locator(".r-questions > details:visible")

    def expect_rows(explanations):
        questions = [each.example.question for each in explanations]
        expect(rows.locator("summary.r-row [dir]")).to_have_text(questions)

    expect_rows(first)
    page.get_by_label("Wrong only").check()
    expect_rows(each for each in first if each.index != each.example.answer)
    page.get_by_label("Wrong only").uncheck()
    page.locator("button[value=who]").click()
    expect_rows(each for each in first if each.example.question.startswith("Who"))
    page.locator("button[value=all]").click()
    page.get_by_label("Search").fill("RIPPLES")
    expect_rows(first[:4])
    page.get_by_label("Search").fill("")
    page.get_by_label("Order").select_option(label="Closest first")
    ordered = sorted(first, key=lambda each: each.margin)
    expect_rows(ordered)
    page.get_by_label("Greatest margin").fill(str(50 * (ordered[0].margin + ordered[1].margin)))
    expect_rows(ordered[:1])
    page.get_by_label("Greatest margin").fill("")
    page.get_by_label("Models differ").check()
    expect_rows(first[8:])
    expect(page.locator(".mcl")).to_have_count(0)
    rows.locator("summary").click()
    expect(page.locator(".m-question")).to_have_text([markup.question] * 2)
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("output")).to_have_text("1 of 9")
