"""Text stays whole in a locale that is not UTF-8."""

import json
import subprocess

import pytest

from memshare.hosts.claude_code.settings_file import EVENTS

FACT = "The walrus gateway listens on port 7311."


@pytest.mark.parametrize("encoding", ["cp950", "cp1252"])
def test_another_code_page_garbles_nothing_in_hooks(common, locale_of, encoding):
    variables = locale_of(encoding)
    project, said = common.project(), "備份伺服器在台北機房 🐘 café"
    session = common.write_session(project, said + " \udcaf")
    for event in EVENTS:
        common.hook(event, project, session, variables, prompt=said + "\udcaf")
    common.settle()
    assert said in common.recall(project, "備份伺服器在哪個機房？\udcaf", **variables)
    output = common.run("search", "備份", "--json", cwd=project, PYTHONIOENCODING=encoding).stdout
    assert json.loads(output)[0]["text"].startswith(said)


@pytest.mark.parametrize("encoding", ["cp950", "cp1252"])
def test_another_code_page_garbles_no_path_that_stop_reports(common, locale_of, encoding):
    project = common.project()
    common.converse(project, FACT, **locale_of(encoding))
    assert common.found(project, "walrus")[:1] == [FACT]


@pytest.mark.parametrize("encoding", ["cp950"])
def test_another_code_page_garbles_nothing_in_the_tools(common, encoding):
    """The SDK's client cannot send a lone surrogate. Its server answers one with an error."""
    project, said = common.project(), "備份伺服器在台北機房 🐘 café"
    options = {"env": {**common.env, "PYTHONIOENCODING": encoding}, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([common.executable, "mcp"], cwd=project, **options) as server:

        def send(method, params, **id):
            line = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}, ensure_ascii=False)
            server.stdin.write(line.encode(errors="backslashreplace") + b"\n")
            server.stdin.flush()

        def ask(id, method, **params):
            send(method, params, id=id)
            return json.loads(server.stdout.readline())

        ask(1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"})
        send("notifications/initialized", {})
        ask(2, "tools/call", name="remember", arguments={"text": said})
        assert ask(3, "tools/call", name="search", arguments={"query": "備份 \udcaf"})["id"] == 3
        assert said in ask(4, "tools/call", name="search", arguments={"query": "備份"})["result"]["content"][0]["text"]
