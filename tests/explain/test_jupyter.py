"""One JupyterLab, used as a researcher would: run, edit, save, restart, reopen, export."""

import json
import os
import secrets
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
nbformat = pytest.importorskip("nbformat")

CELLS = [
    """from mc_latent import load
from mc_latent.data import sample_stories
prediction = next(load("paper").predict(sample_stories("dev")[3:4]))
prediction""",
    "why = prediction.explain()\nwidget = why.widget()\nwidget",
]
LONG = """from mc_latent import load
story = " ".join(f"On day {n} the clerk counted boxes." for n in range(299)) + " Mara hid a key."
load("paper").answer(story, "Who hid a key?", ["Mara", "Bo"]).explain().widget()"""
WINDOW = {"width": 1400, "height": 900}


@dataclass
class Lab:
    folder: Path
    port: int
    token: str

    def url(self, path, query=""):
        return f"http://127.0.0.1:{self.port}/{path}?token={self.token}{query}"

    def write(self, name, cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)


def command(page, name, **arguments):
    script = "([name, given]) => jupyterapp.commands.execute(name, given).then(() => {})"
    page.evaluate(script, [name, arguments])


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """A JupyterLab on loopback that fetches nothing."""
    pytest.importorskip("jupyterlab")
    pytest.importorskip("anywidget")
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = {**os.environ, **dict.fromkeys(folders, str(folder)), "JUPYTER_TOKEN": token}
    settings = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    words = [sys.executable, "-m", "jupyterlab", *settings]
    with subprocess.Popen(words, cwd=folder, env=environment) as server:
        try:
            for _ in range(900):
                if list(folder.glob("jpserver-*-open.html")) or server.poll() is not None:
                    break
                time.sleep(0.2)
            port = json.loads(next(folder.glob("jpserver-*.json")).read_text())["port"]
            yield Lab(folder, port, token)
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def running(lab, browser):
    """A page with CELLS run. The tests share it, and the last one restarts its kernel."""
    lab.write("n.ipynb", list(map(nbformat.v4.new_code_cell, CELLS)))
    page = browser.new_page(viewport=WINDOW)
    page.set_default_timeout(120_000)
    page.goto(lab.url("lab/tree/n.ipynb"))
    page.get_by_text("| Idle").wait_for()
    command(page, "notebook:run-all-cells")
    page.locator(".mcl-live .mcl").wait_for(state="attached")
    page.set_default_timeout(30_000)
    expect.set_options(timeout=30_000)
    yield page
    page.close()


@pytest.fixture
def widget(running):
    """Unedited, and showing option A's sentence pair. A script error fails the test."""
    widget, errors = running.locator(".mcl-live"), []
    running.on("pageerror", lambda error: errors.append(error))
    widget.get_by_role("button", name="Reset").dispatch_event("click")
    expect_edits(widget)
    widget.get_by_role("combobox").select_option("forbid")
    widget.locator(".m-option").first.click()
    widget.locator(".m-tabs").get_by_text("sentence pair").click()
    widget.locator(".m-more:visible input").check()
    yield widget
    assert errors == []


def expect_edits(widget, *edits):
    expect(widget).not_to_have_attribute("aria-busy", "true")
    expect(widget.locator(".m-edits span")).to_have_text(list(edits))


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True).first


def test_the_picture_keeps_its_keys_and_the_widget_shows_once(running):
    picture = running.locator(".mcl").first
    picture.locator(".m-option").first.click()
    running.keyboard.press("ArrowDown")
    expect(picture.locator(".m-grid:visible")).to_contain_text("for B")
    expect(running.locator(".mcl-kept")).to_be_hidden()


def test_an_edit_moves_nothing_and_a_refusal_shows_beside_the_click(widget):
    cell = button(widget, "Pin z, sentence 2")
    cell.scroll_into_view_if_needed()
    controls = widget.locator("[data-rank]:visible, .m-tabs, .m-passage, [data-action=undo]")
    before = [each.bounding_box() for each in controls.all()]
    unfolded = widget.locator(".m-sentence:visible").count()
    cell.click()
    widget.locator(".m-pinned:visible").dispatch_event("click", {"detail": 2})  # A double click.
    expect_edits(widget, "pin “z” to sentence 2 in sentence pair for A")
    assert [each.bounding_box()["y"] for each in controls.all()] == pytest.approx(
        [box["y"] for box in before], abs=1
    )
    expect(widget.locator(".m-pinned:visible")).to_be_focused()
    expect(widget.locator(".m-sentence:visible")).to_have_count(unfolded)

    button(widget.locator(".m-grid:visible"), "Edit sentence 2").click()
    problem = widget.get_by_role("alert")
    expect(problem).to_have_text(
        "cannot forbid sentence 2: a word is pinned to sentence 2; unpin first"
    )
    expect(problem).to_be_in_viewport(ratio=1)
    widget.locator(".m-pinned:visible").press("Enter")
    expect(widget.locator(".m-pinned")).to_have_count(0)
    expect(problem).to_be_hidden()


def test_focus_stays_and_any_edit_can_be_taken_back(widget):
    button(widget, "Next best ›").press("Enter")
    expect(widget.locator(".m-steps:visible")).to_contain_text("Alignment 2")
    expect(button(widget, "Next best ›")).to_be_focused()
    button(widget, "Undo").press("Enter")
    expect_edits(widget)
    expect(button(widget, "Undo")).to_be_focused()

    button(widget, "Edit sentence 7").click()
    expect_edits(widget, "forbid sentence 7")
    button(widget, "Edit sentence 7").click()
    widget.get_by_role("combobox").select_option("remove")
    button(widget, "Edit sentence 2").press("Enter")
    expect(widget.locator(".m-removed")).to_contain_text("small crack")
    expect(button(widget, "Edit sentence 2")).to_be_focused()
    widget.get_by_label("question tree").first.click()
    expect_edits(widget, "forbid sentence 7", "remove sentence 2", "turn off question_tree")
    expect(widget.get_by_label("question tree").first).not_to_be_checked()
    expect(widget.locator(".m-split:visible")).to_contain_text("turned off")
    button(widget, "Take back: forbid sentence 7").press("Enter")
    expect_edits(widget, "remove sentence 2", "turn off question_tree")
    expect(button(widget, "Take back: remove sentence 2")).to_be_focused()


def test_next_best_stops_at_the_last_alignment(widget):
    widget.locator(".m-option").nth(2).click()
    widget.locator(".m-tabs").get_by_text("answer tree").click()
    expect(widget.locator(".m-cell:visible")).to_have_text(["tub", "garage"])
    expect(button(widget, "Next best ›")).to_be_disabled()


def test_typed_text_outlives_other_edits_and_enter_asks(widget):
    widget.get_by_text("Reword").click()
    question, last = widget.locator("textarea").first, widget.locator("textarea").last
    question.fill("")
    question.press_sequentially("Fed <b>him</b>?")
    button(widget, "Edit sentence 7").click()
    expect_edits(widget, "forbid sentence 7")
    question.press("Shift+Enter")
    expect(widget.locator(".m-question")).to_have_text("Fed <b>him</b>?")
    last.fill(" ")
    last.press("Enter")
    expect(widget.get_by_role("alert")).to_contain_text("cannot make D “ ”: option D is empty")
    last.fill("worms")
    last.press("Enter")
    expect_edits(widget, "forbid sentence 7", "ask “Fed <b>him</b>?”", "make D “worms”")
    expect(last).to_be_focused()
    last.fill(" ")
    last.press("Enter")
    button(widget, "Reset").click()
    expect_edits(widget)
    expect(last).to_have_value("in her lunch box")


def test_a_reloaded_page_takes_no_edit_that_it_could_not_save(widget, running):
    command(running, "docmanager:save")
    running.reload()
    expect(widget.get_by_role("status")).to_contain_text("was reloaded", timeout=120_000)
    button(widget, "Edit sentence 7").click(force=True)
    expect(widget.get_by_role("alert")).to_contain_text("was reloaded")
    expect_edits(widget)

    running.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        notebook.activeCellIndex = 1;
        notebook.activeCell.model.sharedModel.setSource("widget");
    }""")
    command(running, "notebook:run-cell")
    expect(widget.get_by_role("status", include_hidden=True)).to_be_empty()
    button(widget, "Edit sentence 7").click()
    expect_edits(widget, "forbid sentence 7")
    expect(running.locator(".mcl-kept")).to_contain_text(".forbid(7)")


def test_the_last_picture_outlives_a_restart_and_an_export(widget, running, lab, browser):
    button(widget, "Edit sentence 7").click()
    expect_edits(widget, "forbid sentence 7")
    expect(running.locator(".mcl-kept")).to_contain_text(".forbid(7)")
    with running.expect_response(lambda got: got.request.method == "PUT" and "n.ipynb" in got.url):
        running.keyboard.press("Control+s")
    running.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => {})")
    expect(widget.get_by_role("status")).to_contain_text("has stopped")
    expect(button(widget, "Edit sentence 2")).to_be_disabled()
    expect(widget.locator(".mcl-code")).to_be_visible()

    running.reload()
    kept = running.locator(".mcl-kept")
    expect(kept.locator(".m-edits")).to_contain_text("forbid sentence 7", timeout=120_000)
    kept.scroll_into_view_if_needed()
    expect(kept.locator(".mcl-code")).to_be_visible()
    expect(running.get_by_text("model not found")).to_be_attached(timeout=120_000)
    expect(running.get_by_text("model not found")).to_be_hidden()

    with browser.new_page() as page:
        page.route("https://**", lambda route: route.abort())  # The template's own scripts.
        page.goto(lab.url("nbconvert/html/n.ipynb", "&sanitize_html=true"))
        text = page.locator("body").inner_text()
        assert text.count("Evidence for") == 2
        assert "What if: forbid sentence 7\n" in text and ".forbid(7)" in text
        assert len(text) < 4000
        page.goto(lab.url("nbconvert/html/n.ipynb"))
        expect(page.locator(".mcl:visible")).to_have_count(2)
        expect(page.locator(".m-edits")).to_contain_text("forbid sentence 7")


def test_a_live_picture_leaves_untrusted_ones_as_text(running, lab, why):
    saved = nbformat.v4.new_output("display_data", {"text/html": why.to_html()})
    (lab.folder / "picture.html").write_text(why.to_html(), encoding="utf-8")
    first = "from IPython.display import HTML\nHTML(open('picture.html', encoding='utf-8').read())"
    new = nbformat.v4.new_code_cell
    lab.write("clone.ipynb", [new(first), new("why", outputs=[saved])])
    command(running, "application:close-all")
    command(running, "docmanager:open", path="clone.ipynb")
    expect(running.locator(".mcl-text")).to_contain_text("Evidence for")
    running.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
    command(running, "notebook:run-cell")
    live, untrusted = (running.locator(".mcl-output").nth(n) for n in range(2))
    expect(live.locator(".mcl")).to_be_visible()
    untrusted.scroll_into_view_if_needed()
    expect(untrusted.locator(".mcl-text")).to_be_visible()
    expect(untrusted.locator(".mcl")).to_be_hidden()


def test_a_folded_sentence_can_be_edited_until_the_kernel_is_shut_down(running, lab):
    lab.write("long.ipynb", [nbformat.v4.new_code_cell(LONG)])
    command(running, "docmanager:open", path="long.ipynb")
    running.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
    command(running, "notebook:run-cell")
    widget = running.locator(".mcl-live:visible")
    widget.locator("details:has([data-sentence='120']) > summary").click(timeout=120_000)
    number = button(widget, "Edit sentence 120")
    number.hover()
    before = number.bounding_box()
    number.click()
    expect_edits(widget, "forbid sentence 120")
    assert number.bounding_box() == pytest.approx(before, abs=1)
    running.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    button(widget, "Edit sentence 121").click()
    expect(widget.get_by_role("alert")).to_contain_text("has stopped")
    expect(widget.get_by_role("alert")).to_be_in_viewport()
