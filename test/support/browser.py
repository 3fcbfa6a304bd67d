"""Headless Chromium, cut off from every network."""

import shutil
from contextlib import contextmanager

import pytest

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    if not (executable := shutil.which("chromium")):
        pytest.skip("no chromium on PATH; install Debian's chromium package")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def visit(browser, path, **options):
    """The file, loaded. Fails if it asked for anything else, logged an error or opened a dialog."""
    trouble = []
    with browser.new_context(offline=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)

        def note_request(request):
            if not request.url.startswith((path.as_uri(), "data:")):
                trouble.append(request.url)

        page.on("request", note_request)
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: (trouble.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.goto(path.as_uri())
        yield page
    assert trouble == []
