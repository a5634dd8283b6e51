import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.sandbox import eventually
from tests.support.viewer import Viewer

PORT = "The walrus gateway listens on port 7311."
SECTIONS = ["/", "/recalls", "/sessions", "/dreams", "/dreams/candidates", "/health"]
SECTIONS += ["/work", "/work/branches", "/work/commands"]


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


def test_no_get_changes_anything(viewer):
    box = viewer.box
    box.converse(viewer.shop, "From now on, always run the linter before you commit.", "I will.")
    box.run("distill")
    box.recall(viewer.shop, "which port does the walrus gateway listen on?")
    box.run("dream", "--force")
    # A new server notes where its schedule starts, whenever it is first idle.
    assert eventually(lambda: any("dream_handled:deep" in line for line in dump(box)), seconds=60)
    before, seen, waiting = dump(box), set(), [viewer.url("/", query="linter")]
    while waiting:
        parts = urlsplit(waiting.pop())
        response = viewer.follow(parts.path, **dict(parse_qsl(parts.query)))
        assert response.status in (200, 405), parts.path
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        links = {unescape(link) for link in re.findall(r'(?:href|action)="(/[^"]*)"', response.text)} - seen
        seen |= links
        waiting += links
    assert {"item", "forget", "sessions", "dreams", "health"} <= {urlsplit(link).path.split("/")[1] for link in seen}
    assert dump(box) == before


def test_filters(viewer):
    box, shop = viewer.box, viewer.box.project()
    box.converse(shop, "We decided to use Postgres for the orders.", "Good.")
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
    response = viewer.request(f"/item/{viewer.id}/edit", {"text": "long " * 13_000})
    assert response.status == 400
    assert "at most 64,000" in response.text
    assert "long " * 13_000 in response.text
    assert "Nothing has the id" in viewer.request("/item/m0000").text
    assert "Nothing was selected" in viewer.request("/forget/ids", {"value": ""}).text
    assert viewer.request(f"/item/{viewer.id}/move", {"place": "galaxy", "type": "fact"}).status == 400
    for path in SECTIONS:
        assert viewer.request(path, start="9" * 30, query="'\0%(\"", project="'", _anchor="x").status == 200
    assert PORT in viewer.box.listed(viewer.shop)


def test_a_request_that_is_sent_twice_is_carried_out_once_and_succeeds_twice(viewer):
    box, shop = viewer.box, viewer.box.project()

    def twice(path, form):
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda _: viewer.request(path, form), range(2))
        assert (first.status, second.status) == (303, 303)
        assert first.headers["Location"] == second.headers["Location"]

    twice(f"/item/{box.remember(shop, 'Otters run the night shift.')}/supersede", {"text": "Voles have taken over."})
    assert box.listed(shop, "--all") == ["Otters run the night shift.", "Voles have taken over."]
    preview = viewer.follow("/forget/project/preview", {"value": shop}).text
    twice("/forget/project", {"value": shop, "shown": re.search(r'name="shown" value="(\w+)"', preview)[1]})
    assert box.listed(shop, "--all") == []


def test_a_list_that_has_gone_stale_is_shown_again(viewer):
    box, shop = viewer.box, viewer.box.project()

    def confirm(page):
        return viewer.follow("/forget/project", {"value": shop, "shown": re.search(r'"shown" value="(\w+)"', page)[1]})

    box.remember(shop, "Otters run the night shift.")
    page = viewer.follow("/forget/project/preview", {"value": shop}).text
    box.remember(shop, "Voles run the day shift.")
    page = confirm(page).text
    assert ("has changed" in page, "Voles" in page, len(box.listed(shop))) == (True, True, 2)
    confirm(page)
    assert box.listed(shop) == []


def test_a_proposal_is_rejected_or_accepted(installed):
    shop = installed.project()
    with Viewer(installed) as viewer:
        installed.remember(shop, "The certificate expires tomorrow.")
        assert installed.report("dream", "--force")["outcome"] == "proposed"
        assert "Reject" in viewer.request("/dreams").text
        assert viewer.request("/dreams/1/reject", {}).status == 303
        assert installed.report("dream", "--force")["changes"] == []

        for text in ("The audit starts tomorrow.", "The freeze ended yesterday."):
            installed.remember(shop, text)
        assert installed.report("dream", "--force")["outcome"] == "proposed"
        assert "Look at that one first" in viewer.request("/dreams/1/accept", {}).text
        page = viewer.follow("/dreams/3/accept", {}).text
        assert "went ahead, and made 2 changes" in page
        assert re.findall(">(held back|accepted|rejected)<", page) == ["accepted", "rejected"]
        assert "Nothing was changed" not in page
        assert ["tomorrow" in text for text in installed.listed(shop)] == [True, False, False]
        assert "nothing was undone" in viewer.request("/dreams/3/undo", {}).text

        audit = installed.report("search", "audit", cwd=shop)[0]["id"]
        viewer.request(f"/item/{audit}/edit", {"text": "The audit is called off."})
        page = viewer.follow("/dreams/4/undo", {}).text
        assert "Of 2 changes, 1 could not be undone" in page
        assert re.findall(">(partly undone|not undone|undone)<", page) == ["partly undone", "not undone"]

        assert "The next dream waits for 5 more sessions." in page
        for number in range(5):
            installed.write_session(shop, f"Look at report {number}.")
        installed.run("ingest")
        [due] = re.findall(r"The next dream is due at (.*)\.", viewer.request("/dreams").text)
        assert timedelta(hours=22) < datetime.fromisoformat(due) - datetime.now() < timedelta(hours=48)
        installed.run("pause")
        assert "no dream while memshare is paused" in viewer.request("/dreams").text
