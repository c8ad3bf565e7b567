import os
import shutil

import pytest
from support import LETTER, SAMPLE

import rukopys


def pytest_configure():
    """Give each parallel worker its own core, so that busy threads do not outnumber cores."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        worker_count = min(int(os.environ["PYTEST_XDIST_WORKER_COUNT"]), len(cores))
        os.sched_setaffinity(
            0, cores[int(worker.removeprefix("gw")) % worker_count :: worker_count]
        )


@pytest.fixture(scope="session")
def reader():
    return rukopys.Reader.load()


@pytest.fixture(scope="session")
def letter(reader):
    return reader.read(LETTER)


@pytest.fixture
def dataset(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "dataset" / "train")
    return tmp_path / "dataset"


@pytest.fixture
def tab(request):
    """A Chromium tab. A JavaScript error in it fails the test. A parameter overrides its device."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=not is_root
        )
        context = browser.new_context(
            **{"viewport": {"width": 1440, "height": 900}, "locale": "en-US"}
            | getattr(request, "param", {})
        )
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
        browser.close()
        assert not errors
