"""The report in Chromium."""

import csv
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import quote

import pytest
from msgspec.structs import replace as changed
from openpyxl import load_workbook

from mc_latent.data import sample_stories
from mc_latent.experiments.significance import compare
from mc_latent.explain.report import report_html
from mc_latent.explain.what_if import WhatIf
from mc_latent.training.metrics import credit

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

# Each model's scores for A and B. A is right, and the last question has no answer.
RIGHT, WRONG, TIE = (9, 0), (0, 1), (1, 1)
SCORES = [(RIGHT, RIGHT), *[(RIGHT, WRONG)] * 3, (WRONG, RIGHT), (WRONG, WRONG), (TIE, RIGHT)]
SCORES += [(RIGHT, RIGHT)] * 2
IDS = ["q0", "a?b=1 #%41/é", "twin", "twin", None, "x" * 60 + "5", "x" * 60 + "6", "=1+1", "last"]


def scored(why, scores, **example):
    scores = [*scores, -99, -99]
    chances = [2**score / sum(2**each for each in scores) for score in scores]
    options = [
        changed(option, score=score, probability=chance, evidence=[1, 7])
        for option, score, chance in zip(why.options, scores, chances, strict=True)
    ]
    index = scores.index(max(scores))
    return replace(why, example=replace(why.example, **example), options=options, index=index)


@pytest.fixture(scope="module")
def questions(seeded):
    found = [WhatIf.of(seeded, example) for example in sample_stories("dev")[:9]]
    asked = {7: "@Who is Zoe\u0308’s  “friend”?"}
    gold = {0: 1, 1: 7, 2: 3}

    def example(n, why):
        spans = [(each.start, each.end) for each in why.sentences if each.number == gold.get(n)]
        question = asked.get(n, why.example.question)
        return {
            "id": IDS[n],
            "answer": 0 if n < 8 else None,
            "question": question,
            "evidence": spans,
        }

    return [
        [scored(why, each, **example(n, why)) for each in SCORES[n]] for n, why in enumerate(found)
    ]


@pytest.fixture(scope="module")
def url(questions, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report_html("f.csv", ["one", "two"], questions, credit, compare), "utf-8")
    return path.as_uri()


@pytest.fixture
def expect_rows(questions):
    def check(page, numbers, which=":visible"):
        rows = page.locator(f".r-questions > details{which} > summary [dir]")
        expect(rows).to_have_text([questions[n][0].example.question for n in numbers])

    return check


def test_the_address_holds_the_view(new_page, url, expect_rows):
    page = new_page(url)
    page.get_by_label("Wrong only").check()
    page.get_by_label("Search").press_sequentially("turtle")
    for row in (0, 2):
        page.locator("summary.r-row:visible").nth(row).click()
    page.locator(".mcl").nth(2).locator(".m-option").nth(3).click()
    page.reload()
    expect_rows(page, [1, 2, 3])
    expect_rows(page, [1, 3], "[open]")
    expect(page.locator(".mcl").nth(2).locator(".m-grid:visible")).to_contain_text("for D")
    page.go_back()
    expect(page.locator(".mcl").nth(2).locator(".m-grid:visible")).to_contain_text("for A")
    page.go_back()
    expect_rows(page, [1], "[open]")
    page.go_back()
    page.go_back()
    expect_rows(page, [1, 2, 3, 4, 5])
    page.go_forward()
    expect(page.get_by_label("Search")).to_have_value("turtle")


def test_an_id_opens_its_question(new_page, url, expect_rows):
    page = new_page(f"{url}#last", viewport={"width": 800, "height": 600})
    expect(page.locator(".m-question").first).to_be_in_viewport()
    for name, number in [
        (IDS[1], 1),
        ("twin~2", 3),
        (quote(IDS[1], ""), 1),
        ("no.5", 4),
        ("twin", 2),
    ]:
        page.goto(f"{url}#{name}")
        expect_rows(page, [number], "[open]")
    page.goto(f"{url}#nothing%?order=no&evidence=no&pick=no")
    expect(page.get_by_role("alert")).to_have_text(
        "No question in this report has the id nothing%."
    )
    expect_rows(page, range(9))


def test_a_questions_link_opens_it_with_its_bars_whatever_the_filters(new_page, url, expect_rows):
    page = new_page(f"{url}#twin")
    bars = page.locator(".mcl").first.locator(".m-split:visible > details")
    bars.first.wait_for()
    closed = page.locator(".mcl").first.locator(".m-split:visible > details:not([open]) > summary")
    closed.last.click()
    bars.and_(page.locator("[open]")).first.locator("> summary").click()
    state = bars.evaluate_all("bars => bars.map((each) => each.open)")
    link = page.get_by_role("link", name="twin", exact=True)
    link.hover()
    other = new_page(url + link.get_attribute("href") + "&outcome=wrong-wrong")
    expect_rows(other, [2, 5])
    again = other.locator(".mcl").first.locator(".m-split:visible > details")
    expect(again.nth(state.index(True))).to_have_attribute("open", "")
    assert again.evaluate_all("bars => bars.map((each) => each.open)") == state


def test_with_two_open_a_reload_lands_on_the_one_being_read(new_page, url):
    page = new_page(url, viewport={"width": 1300, "height": 700})
    for row in (1, 8):
        page.locator("summary.r-row").nth(row).click()
    expect(page.locator(".mcl")).to_have_count(4)
    page.locator(".mcl").first.evaluate("picture => picture.scrollIntoView()")
    page.wait_for_url(lambda address: "#a%3F" in address)
    page.reload()
    expect(page.locator(".mcl")).to_have_count(4)
    expect(page.locator(".m-question").first).to_be_in_viewport()


def test_an_empty_list_names_the_filters(new_page, url):
    page = new_page(f"{url}#?outcome=right-right&wrong=on&class=where&text=zzz")
    expect(page.locator(".r-empty")).to_contain_text(
        "“Both right” keeps 2, “Wrong only” keeps 5, “Search: zzz” keeps 0."
    )
    expect(page.locator(".r-empty")).to_contain_text("filter: “where” keeps")


def test_the_csv_reaches_a_spreadsheet_as_typed(show, why, tmp_path):
    if not (soffice := shutil.which("soffice")):
        pytest.skip("LibreOffice is not on PATH")
    texts = ["007", "1/2", "1e5", "3.10", "50%", "$5", "March 3", "2024-01-02", "3:30 pm", "TRUE"]
    texts += ["-5", "(5)", "1,000", "12345678901234567890", '1"&"2', "3 cats"]
    rows = [[replace(why, example=replace(why.example, id=text))] for text in texts]
    page = show(report_html("t", ["m"], rows, credit))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    download.value.save_as(tmp_path / "report.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    # The filter detects special numbers, such as dates, as Excel always does.
    words = ["--headless", "--infilter=CSV:44,34,76,1,,0,false,true", "--convert-to", "xlsx"]
    subprocess.run([soffice, profile, *words, "report.csv"], cwd=tmp_path, check=True)
    sheet = load_workbook(tmp_path / "report.xlsx", data_only=True).active
    assert [cell.value for cell in sheet["A"][1:]] == texts


def test_outcomes_ties_and_evidence_filter(new_page, url, expect_rows):
    page = new_page(url)
    expect(page.locator("button[value=all]")).to_contain_text("8 of 9 graded")
    # Three wins against two losses, one of them the tie, is as even as five can be.
    expect(page.locator(".r-outcomes p")).to_contain_text("p = 1, from 3 won and 2 lost")
    expect(page.locator(".r-outcomes p")).to_contain_text("one against two: +18.8 points")
    for label, numbers in [
        ("Both right 2", [0, 7]),
        ("Only one right 3", [1, 2, 3]),
        ("Only two right 1", [4]),
        ("Exactly one right 4", [1, 2, 3, 4]),
        ("Both wrong 1", [5]),
        ("Either ties 1", [6]),
    ]:
        page.get_by_role("button", name=label).click()
        expect_rows(page, numbers)
    expect(page.locator(".r-wrong:visible")).to_have_count(0)
    page.get_by_role("button", name="Either ties").click()
    for value, numbers in [("first", [0]), ("missed", [1, 2]), ("none", [2])]:
        page.get_by_label("Evidence").select_option(value)
        expect_rows(page, numbers)
    page.locator("summary.r-row:visible").click()
    marked = page.locator(".m-passage").first.locator(".m-gold:visible")
    expect(marked.first).to_be_visible()
    assert "".join(marked.all_text_contents()).startswith("She carried it home")


def test_search_margins_and_order(new_page, url, expect_rows, questions):
    page = new_page(url)
    for text, numbers in [
        ("ZOË's \"friend", [7]),
        ("zoe’s   “fr", [7]),
        ("clinic. the vet", range(4)),
    ]:
        page.get_by_label("Search").fill(text)
        expect_rows(page, numbers)
    page.get_by_label("Search").fill("")
    assert 0.995 < questions[0][0].margin < 1
    page.get_by_label("Least margin").fill("100")
    expect_rows(page, [0, 1, 2, 3, 7, 8])
    page.get_by_label("Least margin").fill("")
    page.get_by_label("Greatest margin").fill("33")
    page.get_by_label("Order").select_option(label="Closest first")
    expect_rows(page, [6, 4, 5])
    page.get_by_label("Choices differ").check()
    expect_rows(page, [4])


def test_the_csv_has_the_rows_shown_as_text(new_page, url, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Firefox's driver does not report this download")
    page = new_page(f"{url}#?outcome=right-right")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.suggested_filename == "f-report.csv"
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["id"], first["A"], first["two: choice"]) == ("q0", "her uncle Sam", "A")
    assert first["one: evidence"].endswith("school.\nZara kept the turtle in a tub in the garage.")
    assert (second["id"], second["question"]) == ("'=1+1", "'@Who is Zoe\u0308’s  “friend”?")


def test_focus_and_headings_stay_in_view(new_page, url):
    page = new_page(url, viewport={"width": 800, "height": 450})
    page.locator("summary.r-row").last.focus()
    for _ in range(8):
        page.keyboard.press("Shift+Tab")
        heading = page.locator(".r-heading").bounding_box()
        assert (
            0 <= heading["y"] <= page.locator(":focus").bounding_box()["y"] - heading["height"] + 1
        )
    expect(page.get_by_text(IDS[6])).to_be_visible()


def test_a_long_passage_is_held_once_and_text_stays_text(show, seeded, long_question, markup):
    why = WhatIf.of(seeded, long_question)
    once, twice = (report_html("t", ["m"], [[why]] * n, credit) for n in (1, 2))
    assert twice.count("On day 300 ") == once.count("On day 300 ") == 1
    page = show(report_html(markup.id, [markup.id], [[why], [WhatIf.of(seeded, markup)]], credit))
    for row in page.locator("summary.r-row").all():
        row.click()
    expect(page.locator(".m-question").last).to_have_text(markup.question)
    expect(page.locator("img")).to_have_count(0)
    for fold in page.locator(".m-fold").all():
        fold.click()
    numbers = page.locator(".m-passage").first.locator("sup")
    expect(numbers).to_have_text([str(each.number) for each in why.sentences])
