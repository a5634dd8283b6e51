"""Each module has an installation of its own, in which each test keeps to a project of its own."""

from urllib.parse import urlsplit

import pytest

from tests.conftest import require
from tests.support.sandbox import Sandbox
from tests.support.viewer import CHROMIUM, Viewer, chromium


@pytest.fixture(scope="module")
def viewer():
    with Sandbox(MEMSHARE_MODEL="none") as box:
        box.run("install-hooks", "--no-backfill")
        with Viewer(box) as viewer:
            yield viewer


@pytest.fixture(scope="module")
def browser(viewer):
    require(CHROMIUM, "chromium on PATH")
    with chromium(viewer.box.root) as browser:
        yield browser


@pytest.fixture
def box(viewer):
    return viewer.box


@pytest.fixture
def shop(box):
    return box.project()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def page(tab, viewer):
    """A test fails if a page has an error, breaks the security policy, or asks for anything from elsewhere."""
    complaints, tab.allowed_hosts = [], [viewer.host]
    listeners = {
        "pageerror": lambda error: complaints.append(error),
        "dialog": lambda dialog: complaints.append(dialog),
        "console": lambda message: message.type == "error" and complaints.append(message.text),
        "request": lambda request: urlsplit(request.url).netloc in tab.allowed_hosts or complaints.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")  # What this page still loads is not the next test's.
    assert complaints == []
