import re
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from mc_latent.explain.what_if import WhatIf

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect


def test_clicks_and_keys_work_without_scripts(show, why):
    page = show(why.to_html(), java_script_enabled=False)
    passage, grid = page.locator(".m-passage:visible"), page.locator(".m-grid:visible")
    expect(passage.locator("mark:visible").first).to_be_visible()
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
    page.locator(".m-split [open] > summary:visible").press("Enter")
    expect(page.locator(".m-feature:visible")).to_have_count(0)
    page.locator("summary:visible").first.press("Enter")
    expect(page.locator(".m-feature:visible")).to_have_count(7)


def test_the_part_that_decided_opens_first(show, why):
    parts = zip(why.options[why.index].parts, why.options[why.runner_up].parts, strict=True)
    leads = {own.scorer: own.score - other.score for own, other in parts if own.features}
    name = max(leads, key=leads.get).replace("_", " ")
    page = show(replace(why, example=replace(why.example, answer=None)).to_html())
    expect(page.locator(".m-split [open]:visible")).to_have_attribute("data-key", name)
    expect(page.locator(".m-decided:visible")).to_contain_text(f": {name}")


def test_every_feature_can_be_read_with_its_sentence(show, structured, turtle):
    why = WhatIf.of(structured, turtle)
    page = show(why.to_html(), java_script_enabled=False)
    closed = page.locator(".m-split details:not([open]) > summary:visible")
    while closed.count():
        closed.first.press("Enter")
    features = [each for part in why.options[why.index].parts for each in part.features]
    shown = page.locator("div.m-feature:visible")
    expect(shown).to_have_count(len(features))
    notes = [each.description for each in features if each.description]
    assert sorted(shown.locator("small").all_text_contents()) == sorted(notes)


def test_each_pill_lies_under_its_word_and_beside_its_sentence(show, why):
    page = show(why.to_html())
    page.locator(".m-tabs").get_by_text(why.main_scorer.replace("_", " ")).click()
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


def test_the_theme_follows_the_system_unless_the_notebook_sets_one(show, why, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Firefox's driver cannot set the system's theme")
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
    expect(page.locator(".m-passage sup")).to_have_count(len(why.sentences))


def test_the_passage_scrolls_to_each_options_evidence_without_scripts(show, seeded, long_question):
    why = WhatIf.of(seeded, long_question)
    options = [changed(each, evidence=[900 - 90 * n]) for n, each in enumerate(why.options)]
    why = replace(why, options=options, index=0, read=tuple(range(1, 900)))
    page = show(why.to_html(), java_script_enabled=False, viewport={"width": 900, "height": 1500})
    for option in (0, 7, 3):
        page.locator(".m-option").nth(option).click()
        expect(page.locator(".m-passage mark:visible")).to_be_in_viewport(ratio=0.99)
    page.locator(".m-passage").hover()
    page.wait_for_timeout(300)
    page.mouse.wheel(0, -2000)
    expect(page.locator(".m-passage mark:visible")).not_to_be_in_viewport()


def test_referents_show_by_keyboard(show, why):
    page = show(why.to_html(), java_script_enabled=False)
    pronoun = page.locator(".m-passage u:not(.m-match):visible").first
    bare = pronoun.bounding_box()["width"]
    page.get_by_label("referents").press("Space")
    assert pronoun.bounding_box()["width"] > bare + 20


def test_long_options_get_the_whole_width(show, seeded, turtle):
    options = [f"{each}, where nobody would have thought to look" for each in turtle.options]
    why = WhatIf.of(seeded, replace(turtle, options=options))
    page = show(why.to_html(), viewport={"width": 800, "height": 800})
    assert page.locator(".m-name").first.bounding_box()["width"] > 450
