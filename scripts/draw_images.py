"""Redraw docs/images with the shipped models: python -m scripts.draw_images"""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from markupsafe import Markup
from PIL import Image
from playwright.sync_api import Browser, Page

from mc_latent import Example, cli, load
from mc_latent.data import sample_stories, samples
from mc_latent.explain.rendering import asset, render
from mc_latent.explain.what_if import WhatIf
from scripts.browsers import open_browser

IMAGES = Path(__file__).parents[1] / "docs" / "images"
STORIES = Path(samples.__file__).with_name("stories")
# Model-written. Its answer is a paraphrase, and needs two sentences.
KITTEN = Example(
    "Lena heard a noise in the barn. She discovered a tiny kitten under the hay. "
    "Her brother was feeding the horse in the field. Their dog slept in the kitchen. "
    "It began to rain, so they all went indoors. Their mother had made soup. "
    "After supper Lena warmed some milk. She carried the bowl out with a torch. "
    "By morning it was empty.",
    "What did Lena find in the barn?",
    ("a small cat", "a horse", "a sleeping dog", "her brother"),
    answer=0,
)
SOURCES = {
    "report": "The Norvik mill opened in 1987. It employs 412 people. Most live in the valley.",
    "newsletter": "The canteen reopens on Monday. Parking stays free.",
}
CLAIM = "The Norvik mill employs 398 people. It opened in 1987 after a long strike."


def show(browser: Browser, path: Path, theme: str = "light", width: int = 1060) -> Page:
    size = {"width": width, "height": 1000}
    page = browser.new_page(viewport=size, color_scheme=theme, device_scale_factor=1.75)
    page.set_default_timeout(300_000)
    page.goto(path.as_uri())
    return page


def save(screenshot: bytes, name: str) -> None:
    """With a palette, which takes a third of the space."""
    image = Image.open(BytesIO(screenshot)).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(IMAGES / name, optimize=True)


def draw(browser: Browser, scratch: Path) -> None:
    path, examples = scratch / "page.html", sample_stories("dev")
    grounded = load("grounded")
    grounded.check(SOURCES, CLAIM).to_html(path)
    save(show(browser, path).locator("body").screenshot(), "verdict.png")
    why = WhatIf.of(grounded, KITTEN)
    why.to_html(path)
    save(show(browser, path).locator("body").screenshot(), "explanation.png")
    save(show(browser, path, "dark").locator("body").screenshot(), "explanation-dark.png")

    paper = WhatIf.of(load("paper"), examples[0])
    widget = paper.pin("Zara", 7).forbid(11).widget()
    picture = Markup(f"<style>{asset('widget.css')}</style>{widget.html}")
    path.write_text(render("page.html", title="", picture=picture), encoding="utf-8")
    save(show(browser, path).locator("body").screenshot(), "what-if.png")

    models = ["--model", "neural", "--compare", "paper"]
    cli.main(["explain", str(STORIES / "train.jsonl"), *models, "--output", str(path)])
    page = show(browser, path, width=1400)
    page.get_by_role("button", name="Only neural right").click()
    page.locator("summary:visible").nth(1).click()
    page.locator(".mcl").nth(1).wait_for()
    save(page.screenshot(), "report.png")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with open_browser() as chromium, TemporaryDirectory() as folder:
        draw(chromium, Path(folder))
