"""The system's browsers under Playwright, cut off from everything but files and loopback."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
_SETTINGS = {
    "chromium": {
        "args": [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
            "--disable-gpu",
            "--no-first-run",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
    },
    # This channel speaks WebDriver BiDi, so it needs no patched build.
    "firefox": {
        "channel": "moz-firefox",
        "firefox_user_prefs": {"network.dns.disabled": True, "network.proxy.type": 0},
    },
}


def find_browser(name: str) -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS[name])), None)


@contextmanager
def open_browser(name: str = "chromium") -> Iterator["Browser"]:
    from playwright.sync_api import sync_playwright

    if (path := find_browser(name)) is None:
        raise SystemExit(f"{name} is not on PATH; on Debian, apt-get install {_PROGRAMS[name][0]}")
    with (
        sync_playwright() as playwright,
        playwright[name].launch(executable_path=path, **_SETTINGS[name]) as browser,
    ):
        yield browser
