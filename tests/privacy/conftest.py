import json
import sys

import pytest

from tests.support.answers import answer

_CLAUDE = """#!{python} -IS
import json, os, sys, time
folder = os.environ.get("CLAUDE_CONFIG_DIR", "")
if "auth" in sys.argv:
    sys.exit(os.path.exists(os.path.join(folder, "logged-out")))
open({started!r}, "w").close()
while os.path.exists({hold!r}):
    time.sleep(0.01)
with open({calls!r}, "a") as calls:
    calls.write(json.dumps([folder, sys.stdin.read(), dict(os.environ)]) + "\\n")
print(json.dumps({{"structured_output": {{"memories": [], "summary": {{"done": "Done.", "open": "", "next": ""}}}}}}))
"""


class Claude:
    """A client that notes which config folder was sent what. While `hold` exists, it is still starting."""

    def __init__(self, box):
        self._calls, self.started, self.hold = (box.root / name for name in ("calls", "started", "hold"))
        self._calls.touch()
        program = box.root / "bin" / "claude"
        program.parent.mkdir()
        paths = {"calls": str(self._calls), "started": str(self.started), "hold": str(self.hold)}
        program.write_text(_CLAUDE.format(python=sys.executable, **paths))
        program.chmod(0o755)
        box.env["PATH"] = f"{program.parent}:/usr/bin:/bin"

    def readers_of(self, text):
        return {folder for folder, sent, _ in map(json.loads, self._calls.read_text().splitlines()) if text in sent}

    def values_of(self, variable, text):
        """What the variable was in each call that had the text."""
        calls = map(json.loads, self._calls.read_text().splitlines())
        return {environment.get(variable) for _, sent, environment in calls if text in sent}


@pytest.fixture
def plain(bare):
    """An installation whose sessions and commands have no variable that says where text goes."""
    del bare.env["MEMSHARE_LLM"]
    bare.claude = Claude(bare)
    return bare.install()


@pytest.fixture
def endpoint(api):
    """The variables that send a session's text to the mock."""
    api.usual = answer(done="Done.")
    return {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
