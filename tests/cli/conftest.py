import os
import shutil
from pathlib import Path

import pytest

UNPACKED_CHROMIUM = Path(__file__).resolve().parents[2] / "build/browser/chromium"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which(UNPACKED_CHROMIUM)
    if not program:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no Chromium: put `chromium` on PATH, or run ./vinea test on Debian")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_tab(browser):
    """Opens tabs that fail the test on any error or dialog, or a request outside `base_url`."""
    faults, contexts = [], []

    def create_page(viewport, base_url=None):
        contexts.append(browser.new_context(viewport=viewport, offline=base_url is None))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.accept()))

        def check_request(request):
            is_file_navigation = request.is_navigation_request() and request.url.startswith("file:")
            if not is_file_navigation and not request.url.startswith(
                ("data:", base_url or "data:")
            ):
                faults.append(request.url)

        page.on("request", check_request)
        return page

    yield create_page
    for context in contexts:
        context.close()
    assert faults == []
