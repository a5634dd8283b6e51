import re
import shutil
import socket
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.sandbox import CHECKOUT, eventually
from tests.support.viewer import Viewer, duplicate
from tests.support.work import Session

PORT = "The walrus gateway listens on port 7311."
SECTIONS = ["/", "/recalls", "/sessions", "/dreams", "/dreams/candidates", "/health"]
SECTIONS += ["/about", "/work", "/work/branches", "/work/commands"]


@pytest.fixture(scope="module")
def viewer(viewer):
    viewer.when_empty = {path: viewer.request(path) for path in SECTIONS}
    viewer.shop = viewer.box.project()
    viewer.id = viewer.box.remember(viewer.shop, PORT)
    return viewer


def dump(box):
    with closing(sqlite3.connect(box.data / "memory.db")) as database:
        return list(database.iterdump())


def test_an_empty_page_says_how_it_gets_filled(viewer):
    for path, response in viewer.when_empty.items():
        assert response.status == 200
        assert ("Nothing in these days" if path == "/health" else 'class="empty"') in response.text
    assert "memshare is a long-term memory for your coding agents" in viewer.when_empty["/"].text


def test_no_match_and_a_page_past_the_end_say_so(viewer):
    box, shop = viewer.box, viewer.box.project()
    box.remember(shop, PORT)
    with Session(box, folder=shop) as session:
        session.turn("Speed up the nightly export.")
        session.run("make export")
    box.recall(shop, "remind me, which port does the walrus gateway listen on?")
    box.run("dream", "--force")

    def said(path, **arguments):
        return re.findall('class="empty"><h2>(.*?)<', viewer.request(path, project=shop, **arguments).text)

    for path in {*SECTIONS, f"/sessions/{session.id}"} - {"/health", "/about"}:
        assert (said(path), said(path, start=900)) == ([], ["This page is past the end"]), path
    for path, plural in {
        "/": "memories",
        "/recalls": "prompts",
        "/sessions": "sessions",
        "/work/commands": "commands",
    }.items():
        assert said(path, query="zebra") == [f"No {plural} match"]
    assert said("/work", branch="zebra") == ["No days of work match"]
    assert said("/about", query="zebra") == ["Nothing is known about that here"]
    assert "No commands in zebra" in viewer.request("/work/commands", project="/zebra").text


def test_the_browser_gets_a_private_file_and_no_token_on_its_command_line(box, browser, tmp_path):
    program, seen = tmp_path / "browser", tmp_path / "arguments"
    program.write_text(f'#!/bin/sh\nprintf %s "$*" > {seen}.new && mv {seen}.new {seen}\n')
    program.chmod(0o755)
    for is_opened in (True, False):
        seen.unlink(missing_ok=True)
        environment = {**box.env, "BROWSER": str(program)}
        with subprocess.Popen([box.executable, "ui"], cwd=box.home, env=environment, stdout=subprocess.PIPE) as ui:
            try:
                token = ui.stdout.readline().decode().strip().partition("token=")[2]
                assert eventually(seen.exists)
                file = Path(urlsplit(seen.read_text()).path)
                assert (token in seen.read_text(), file.stat().st_mode & 0o077) == (False, 0)
                if is_opened:
                    (page := browser.new_page()).goto(seen.read_text())
                    expect(page).to_have_title("Memories · memshare", timeout=30_000)
                    assert not file.exists()
            finally:
                ui.terminate()
        assert not file.exists()


def test_the_recalls_that_an_earlier_release_logged_are_shown_by_their_items(bare):
    shutil.copytree(CHECKOUT / "tests/store/released/1/home", bare.data)
    with closing(sqlite3.connect(bare.data / "memory.db")) as database, database:
        database.execute("UPDATE recalls SET time = ?", [time.time()])
    with Viewer(bare) as viewer:
        page = viewer.request("/recalls").text
    assert ("Given at once" in page, "as it reads now" in page, "taging" in page.partition("Given at once")[2]) == (
        True,
    ) * 3


@pytest.mark.parametrize("token", ["", "wrong", "記憶"])
def test_nothing_is_served_without_the_token(viewer, token):
    for path in (*SECTIONS, "/static/viewer.js", "/nowhere"):
        assert viewer.request(path, token=token).status == 403
    assert viewer.request("/forget/ids", {"value": viewer.id}, token=token).status == 403


@pytest.mark.parametrize(
    "header",
    [("Host", "example.com"), ("Host", "127.0.0.1.example.com"), ("Origin", "http://127.0.0.1:1"), ("Origin", "null")],
)
def test_a_foreign_host_or_origin_is_refused(viewer, header):
    assert viewer.request("/", headers=[header]).status == 403
    assert viewer.request("/forget/ids", {"value": viewer.id}, [header]).status == 403
    assert PORT in viewer.box.listed(viewer.shop)


def test_it_listens_on_one_loopback_address_and_names_a_port_that_is_taken(viewer):
    port = urlsplit(viewer.address).port
    socket.create_server(("127.0.0.2", port)).close()  # This would fail if it listened on every address.
    assert f"Port {port} is taken" in viewer.box.run("ui", "--no-open", "--port", port, check=False).stderr


def test_no_get_changes_anything_and_every_link_opens(viewer):
    box = viewer.box
    box.converse(viewer.shop, "From now on, always run the linter before you commit.", "I will.")
    box.run("distill")
    box.recall(viewer.shop, "which port does the walrus gateway listen on?")
    box.run("dream", "--force")
    old = box.remember(viewer.shop, "Pelicans approve the budget.")
    gone = box.remember(viewer.shop, "Storks have taken over.", "--replaces", old)
    asked = box.converse(viewer.shop, "remind me, what have the storks taken over?", "The budget.")
    box.recall(viewer.shop, "remind me, what have the storks taken over?", asked)
    box.run("forget", "--yes", "--session", asked)
    box.run("forget", "--yes", gone)
    # A new server notes where its schedule starts, whenever it is first idle.
    assert eventually(lambda: any("dream_handled:deep" in line for line in dump(box)), seconds=60)
    before, seen, waiting = dump(box), set(), [viewer.url("/", query="linter"), viewer.url("/", status="any")]
    while waiting:
        parts = urlsplit(waiting.pop())
        response = viewer.follow(parts.path, **dict(parse_qsl(parts.query)))
        assert response.status in (200, 405), parts.path
        assert (
            "`" not in re.sub(r"<(code|pre|textarea).*?</\1>", "", response.text, flags=re.DOTALL)
            or "static" in parts.path
        )
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        links = {unescape(link) for link in re.findall(r'(?:href|action)="(/[^"]*)"', response.text)} - seen
        seen |= links
        waiting += links
    assert {"item", "forget", "sessions", "dreams", "health"} <= {urlsplit(link).path.split("/")[1] for link in seen}
    assert dump(box) == before


def test_filters(viewer):
    box, shop = viewer.box, viewer.box.project()
    box.converse(shop, "Remember that the orders are in Postgres.", "Good.")
    box.run("distill")
    box.remember(shop, "Herons sign releases.", "--replaces", box.remember(shop, "Pelicans approve deployments."))

    def listed(**filters):
        return re.findall("Postgres|Herons|Pelicans", viewer.request("/", project=shop, **filters).text)

    assert listed() == ["Herons", "Postgres"]
    assert listed(agent="claude-code") == ["Postgres"]
    assert listed(agent="none", status="any") == ["Herons", "Pelicans"]
    assert listed(status="superseded") == ["Pelicans"]
    assert listed(agent="openclaw") == listed(scope="core") == listed(status="stale") == listed(start=50) == []


def test_bad_input_gets_a_message_and_what_was_typed_is_kept(viewer):
    response = viewer.follow(f"/item/{viewer.id}/save", {"text": "long " * 13_000})
    assert "at most 64,000" in response.text
    assert "long " * 13_000 in response.text
    assert "Nothing has the id" in viewer.request("/item/m0000").text
    assert "Nothing was selected" in viewer.request("/forget/ids", {"value": ""}).text
    assert "Choose the core scope" in viewer.follow(f"/item/{viewer.id}/save", {"place": "galaxy"}).text
    for path in SECTIONS:
        assert viewer.request(path, start="9" * 30, query="'\0%(\"", project="'", _anchor="x").status == 200
    assert PORT in viewer.box.listed(viewer.shop)


def test_a_request_that_is_sent_twice_is_carried_out_once(viewer):
    box, shop = viewer.box, viewer.box.project()
    path = f"/item/{box.remember(shop, 'Otters run the night shift.')}/supersede"
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: viewer.request(path, {"text": "Voles have taken over."}), range(2)))
    assert box.listed(shop, "--all") == ["Otters run the night shift.", "Voles have taken over."]


def test_a_proposal_is_rejected_or_accepted(installed):
    shop = installed.project()
    with Viewer(installed) as viewer:
        for _ in range(3):
            duplicate(installed, shop, "The certificate is renewed by hand.")
        assert installed.report("dream", "--force")["outcome"] == "proposed"
        assert "Reject" in viewer.request("/dreams").text
        assert viewer.request("/dreams/1/reject", {}).status == 303
        assert installed.report("dream", "--force")["changes"] == []

        audits = [duplicate(installed, shop, "The audit is in spring.") for _ in range(14)]
        assert installed.report("dream", "--force")["outcome"] == "proposed"
        assert viewer.request("/dreams").text.partition("rejected")[0].count("diff removed") == 13
        assert "Look at that one first" in viewer.request("/dreams/1/accept", {}).text
        page = viewer.follow("/dreams/3/accept", {}).text
        assert "went ahead, and made 13 changes" in page
        assert re.findall(">(held back|accepted|rejected)<", page) == ["accepted", "rejected"]
        assert "Nothing was changed" not in page
        assert ["audit" in text for text in installed.listed(shop)] == [False, False, False, True]
        assert "nothing was undone" in viewer.request("/dreams/3/undo", {}).text

        page = viewer.request(f"/item/{audits[0]}").text
        viewer.request(f"/item/{audits[0]}/restore", {"both": "", "rival": re.findall(r'"rival" value="(\w+)', page)})
        page = viewer.follow("/dreams/4/undo", {}).text
        assert "Of 13 changes, 1 could not be undone" in page
        assert re.findall(">(partly undone|not undone|undone)<", viewer.request("/dreams/4").text) == [
            "partly undone",
            "not undone",
        ]

        assert "The next dream waits for 5 more sessions." in page
        for number in range(5):
            installed.write_session(shop, f"Look at report {number}.")
        installed.run("ingest")
        [due] = re.findall(r"The next dream is due at (.*)\.", viewer.request("/dreams").text)
        assert timedelta(hours=22) < datetime.fromisoformat(due) - datetime.now() < timedelta(hours=48)
        installed.run("pause")
        assert "no dream while memshare is paused" in viewer.request("/dreams").text
