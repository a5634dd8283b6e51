"""`memshare ui` in a sandbox, and Chromium to look at it."""

import http.client
import shutil
import subprocess
import uuid
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from memshare.server.api import editing

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Viewer:
    def __init__(self, box, folder=None):
        self.box, self._folder = box, folder or box.home

    def __enter__(self):
        command = [self.box.executable, "ui", "--no-open"]
        self._process = subprocess.Popen(command, cwd=self._folder, env=self.box.env, stdout=subprocess.PIPE, text=True)
        self.address = self._process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.host, self.token = parts.netloc, parts.query.removeprefix("token=")
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.communicate()

    def url(self, path, **arguments):
        return f"http://{self.host}{path}?{urlencode({'token': self.token, **arguments})}"

    def request(self, path, form=None, headers=(), **arguments):
        connection = http.client.HTTPConnection(self.host)
        headers = {"Content-Type": "application/x-www-form-urlencoded", **dict(headers)}
        target = self.url(path, **arguments).removeprefix(f"http://{self.host}")
        connection.request("GET" if form is None else "POST", target, form and urlencode(form, doseq=True), headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def follow(self, path, form=None, **arguments):
        """Send a request, and return the page that it leads to."""
        response = self.request(path, form, **arguments)
        if response.status != 303:
            return response
        parts = urlsplit(response.headers["Location"])
        return self.request(parts.path, **dict(parse_qsl(parts.query)))


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


@contextmanager
def chromium(home):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, env={"HOME": str(home), "PATH": "/usr/bin:/bin"})


def duplicate(box, project, text, **fields):
    """Add a memory that the next dream will merge with another of this text."""
    id = box.remember(project, f"Note {uuid.uuid4().hex[:6]} is yet to be written.")
    return box.call(editing.edit, id, {"text": text, **fields})["id"]
