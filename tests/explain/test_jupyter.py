import json
import os
import secrets
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
nbformat = pytest.importorskip("nbformat")

CELLS = [
    """from mc_latent import load
from mc_latent.data import sample_stories
prediction = next(load("paper").predict(sample_stories("dev")[3:4]))
prediction""",
    "widget = prediction.explain().widget()\nwidget",
]


@pytest.fixture
def lab(browser, tmp_path):
    """The address of a notebook in a JupyterLab on loopback that fetches nothing."""
    pytest.importorskip("jupyterlab")
    pytest.importorskip("anywidget")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "n.ipynb")
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = {**os.environ, **dict.fromkeys(folders, str(tmp_path)), "JUPYTER_TOKEN": token}
    settings = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *settings]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            for _ in range(600):
                if list(tmp_path.glob("jpserver-*-open.html")) or server.poll() is not None:
                    break
                time.sleep(0.2)
            port = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["port"]
            yield f"http://127.0.0.1:{port}/lab/tree/n.ipynb?token={token}"
        finally:
            server.terminate()


def test_the_picture_and_the_widget_in_jupyterlab(lab, new_page):
    expect.set_options(timeout=120_000)
    page = new_page(lab, viewport={"width": 1400, "height": 2400})
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
    expect(page.locator(".mcl")).to_have_count(2)
    expect.set_options(timeout=20_000)
    picture, widget = page.locator(".mcl").all()
    controls, edits = page.locator(".mcl-controls"), widget.locator(".m-edits span")

    picture.locator(".m-option").first.click()
    expect(picture.locator(".m-grid:visible")).to_contain_text("for A")
    page.keyboard.press("ArrowDown")
    expect(picture.locator(".m-grid:visible")).to_contain_text("for B")

    widget.locator(".m-option").first.click()
    widget.locator(".m-tabs").get_by_text("sentence pair").click()
    widget.locator(".m-more:visible").click()
    widget.get_by_role("button", name="Pin z, sentence 2", exact=True).press("Enter")
    expect(edits).to_have_text(["pin “z” to sentence 2 in sentence pair for A"])
    expect(widget.locator(".m-pinned:visible")).to_be_focused()
    expect(widget.locator(".m-sentence:visible")).to_have_count(13)

    widget.get_by_role("button", name="Edit sentence 2").click()
    expect(page.locator(".mcl-problem")).to_contain_text("unpin first")
    widget.locator(".m-pinned:visible").click()
    expect(widget.locator(".m-pinned")).to_have_count(0)
    expect(page.locator(".mcl-problem")).to_be_empty()

    widget.get_by_role("button", name="Next best").click()
    expect(widget.locator(".m-steps:visible")).to_contain_text("Alignment 2")
    controls.get_by_role("button", name="Reset").click()
    expect(edits).to_have_count(0)

    widget.get_by_role("button", name="Edit sentence 7").click()
    expect(widget.locator(".m-forbidden:visible")).to_contain_text("in a tub")
    controls.get_by_role("combobox").select_option("remove")
    widget.get_by_role("button", name="Edit sentence 2").click()
    expect(widget.locator(".m-removed:visible")).to_contain_text("small crack")

    controls.get_by_label("question tree").click()
    expect(widget.locator(".m-tabs label")).to_have_count(3)
    expect(controls.get_by_label("question tree")).not_to_be_checked()
    expect(widget.locator(".m-word:visible")).to_have_text(["z", "z'"])
    controls.get_by_role("button", name="Undo").click()
    expect(widget.locator(".m-tabs label")).to_have_count(4)

    controls.get_by_text("Reword").click()
    controls.locator("textarea").first.fill("")
    page.keyboard.type("What did Zara feed <b>him</b>?")
    controls.locator("textarea").last.fill("worms")
    controls.get_by_role("button", name="Ask").click()
    expect(widget.locator(".m-question")).to_have_text("What did Zara feed <b>him</b>?")
    expect(widget.locator(".m-option").last).to_contain_text("worms")
