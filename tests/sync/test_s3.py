"""Three installations, each with its own server, and a real S3 server as their hub."""

import os
import random
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import DEVNULL

import pytest

from memshare.errors import MemshareError
from memshare.sync.address import Address
from memshare.sync.hub import Hub, Row, Unreadable
from tests.conftest import require
from tests.support import s3 as seaweed
from tests.support.machine import text_in
from tests.support.sandbox import Sandbox, eventually

PORT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"
REMOTES = ["https://github.com/acme/shop", "git@github.com:acme/shop.git", "ssh://git@github.com/Acme/shop/"]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    require(seaweed.PROGRAM.exists(), "SeaweedFS from conda-forge, which install/test installs")
    with seaweed.S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def uri():
    return f"s3://hub/{uuid.uuid4().hex}"


@pytest.fixture
def homes(s3, uri):
    with ExitStack() as stack:

        def join(count, **first_variables):
            boxes = []
            for number in range(count):
                box = stack.enter_context(Sandbox(**(first_variables or {"MEMSHARE_MODEL": "none"})))
                box.install()
                box.shop, first_variables = box.project(f"checkout-{number}", REMOTES[number]), {}
                box.run("sync", uri, **s3.variables)
                boxes.append(box)
            return boxes

        yield join


def test_three_homes_write_at_once_and_a_forget_reaches_all(s3, uri, homes, model):
    boxes = homes(3, MEMSHARE_MAX_CHARS="3000")  # The first has the embedding model, and the others none.
    texts = [[f"Depot{box}{turn} ships crates{box}{turn}." for turn in range(3)] for box in range(3)]

    def work(box, own):
        for text in own:
            box.remember(box.shop, text)
            box.run("sync")

    id = boxes[1].remember(boxes[1].shop, PORT)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, boxes, texts))
    for box in boxes:
        assert box.report("sync")["machines"] == 3
        assert sorted(box.listed(box.shop)) == [*(text for own in texts for text in own), PORT]
    assert PORT in boxes[0].recall(boxes[0].shop, "海象网关监听的是哪个端口？")

    options = Address(uri, s3.variables).storage_options()
    assert PORT in text_in(uri, storage_options=options)
    boxes[2].run("forget", id)
    for box in reversed(boxes):
        box.run("sync")
        assert box.files_holding("walrus gateway listens") == []
    tables = s3.tables(uri)
    assert len(tables) == 3
    assert "walrus" not in text_in(uri, tables, storage_options=options)
    assert [box.report("sync")["sent"] for box in boxes] == [0, 0, 0]


def test_a_kill_during_sync_loses_and_doubles_nothing(homes):
    victim, other = homes(2)
    generator, expected = random.Random(1), []
    for turn in range(2):
        for name, box in (("north", victim), ("south", other)):
            expected += (notes := [f"Depot{name}{turn}x{each} ships by barge." for each in range(150)])
            (box.root / "notes.md").write_text("".join(f"- {note}\n" for note in notes))
            box.run("import", box.root / "notes.md", cwd=box.shop)
        other.run("sync")
        if turn % 2:  # The table is then written anew.
            victim.run("forget", victim.remember(victim.shop, PORT))
        pid, log = victim.server_pid(), victim.data / "memory.db-wal"
        with subprocess.Popen([victim.executable, "sync"], env=victim.env, stdout=DEVNULL, stderr=DEVNULL):
            before = log.stat().st_mtime_ns
            deadline = time.monotonic() + 10
            while log.stat().st_mtime_ns == before and time.monotonic() < deadline:
                time.sleep(0.002)
            time.sleep(generator.random() * 0.1)
            os.kill(pid, signal.SIGKILL)
    for box in (victim, other):
        box.run("sync")
        assert sorted(box.listed(box.shop, "--all")) == sorted(expected)


def test_a_hub_that_hangs_or_goes_away_holds_up_no_prompt(s3, homes):
    box, other = homes(2)
    box.remember(box.shop, PORT)
    s3.signal(signal.SIGSTOP)
    try:
        with subprocess.Popen([box.executable, "sync"], env=box.env, stderr=subprocess.PIPE, text=True) as sync:
            time.sleep(1)
            assert PORT in box.recall(box.shop, QUESTION)
            box.remember(box.shop, "Staging deploys from the release branch.")
            assert sync.poll() is None
            s3.stop()
            assert "cannot be reached" in sync.communicate()[1]
        assert "cannot be reached" in box.failures()["sync"]
        assert box.report("status")["sync"]["last"]
    finally:
        s3.stop()
        s3.start()
    assert eventually(lambda: box.run("sync", check=False).returncode == 0, 60)
    assert box.failures() == {}
    other.run("server", "stop")
    other.run("server", "start")
    assert eventually(lambda: len(other.listed(other.shop)) == 2), "a server syncs when it starts"


def test_bad_keys_and_buckets_are_named_and_replace_no_working_hub(s3, uri, homes):
    [box] = homes(1)
    wrong = {**s3.variables, "AWS_SECRET_ACCESS_KEY": "not-the-secret"}
    assert "refused the keys" in box.run("sync", uri, check=False, **wrong).stderr
    assert "no such bucket" in box.run("sync", "s3://misspelt/x", check=False, **s3.variables).stderr
    assert "no keys" in box.run("sync", "s3://hub/other", check=False, AWS_ENDPOINT_URL=s3.endpoint).stderr
    assert box.report("sync")["hub"] == uri
    assert box.files_holding(seaweed.SECRET) == ["hub.json"]
    assert seaweed.SECRET not in box.run("status", "--json").stdout + box.run("doctor").stdout


def test_a_hub_has_any_number_of_tables(s3, uri, tmp_path):
    hub = Hub(Address(uri, s3.variables), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: hub.create(f"memshare2-{number:x}", 1, []), range(101)))
    assert len(hub.generations()) == 101


@pytest.mark.parametrize(("status", "failing"), [(500, "a-1.lance%2F_versions"), (503, "/data/")])
def test_a_failing_server_is_not_taken_for_a_damaged_table(s3, uri, tmp_path, status, failing):
    with seaweed.Flaky(s3) as flaky:
        hub = Hub(Address(uri, flaky.variables), tmp_path)
        hub.create("memshare2-a", 1, rows := [Row(1, "key", "body")])
        hub, flaky.status, flaky.failing = Hub(Address(uri, flaky.variables), tmp_path), status, failing
        with pytest.raises(MemshareError, match="failing or busy") as error:
            hub.read("memshare2-a", 1, 0)
        assert not isinstance(error.value, Unreadable)
        flaky.failing = None
        assert hub.read("memshare2-a", 1, 0) == rows


def test_a_profiles_services_section_gives_the_endpoint(tmp_path):
    profile = "[default]\naws_access_key_id=a\naws_secret_access_key=b\nendpoint_url=http://127.0.0.1:1\nservices=own\n"
    section = "[services own]\nsqs =\n  endpoint_url = http://127.0.0.1:2\ns3 =\n  endpoint_url = http://127.0.0.1:3\n"
    address = Address("s3://hub", {"AWS_CONFIG_FILE": str(config := tmp_path / "config")})
    for services, port in ((section, "3"), (section.replace("s3", "sns"), "1")):
        config.write_text(profile + services)
        assert address.storage_options()["aws_endpoint"] == f"http://127.0.0.1:{port}"
    config.write_text(profile)
    with pytest.raises(MemshareError, match="no section"):
        address.storage_options()


def test_with_a_profile_no_key_is_kept(s3, uri, installed):
    folder = installed.home / ".aws"
    folder.mkdir()
    (folder / "config").write_text(f"[profile work]\nregion = us-east-1\nendpoint_url = {s3.endpoint}\n")
    keys = f"[work]\r\naws_access_key_id={seaweed.KEY}\r\naws_secret_access_key={seaweed.SECRET}\r\n"
    (folder / "credentials").write_text(keys)
    installed.run("sync", uri, AWS_PROFILE="work")
    assert installed.files_holding(seaweed.SECRET) == []
    (folder / "credentials").write_text(keys.replace(seaweed.SECRET, "revoked"))
    installed.run("server", "stop")
    assert "refused the keys" in eventually(lambda: installed.failures().get("sync"))
    installed.run("sync", "--off")
    assert installed.failures() == {}
    assert installed.report("status")["sync"] is None
