"""A `claude` for what the real client cannot be made to do."""

import json
import sys

_LISTENER = """
if "auth" in sys.argv:
    sys.exit()
with open({calls!r}, "a") as calls:
    calls.write(json.dumps(sys.stdin.read()) + "\\n")
output, status = json.load(open({reply!r}))
print(output)
sys.exit(status)
"""


def put_on_path(box, script):
    program = box.home / "bin" / "claude"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable} -IS\nimport json, os, sys, time\n{script}\n")
    program.chmod(0o755)
    box.env |= {"MEMSHARE_LLM": "claude", "PATH": f"{program.parent}:/usr/bin:/bin"}


class Listener:
    """It keeps what it is sent, and prints what it was last told to."""

    def __init__(self, box):
        self._calls, self._reply = box.root / "calls", box.root / "reply"
        self._calls.touch()
        self.find()
        put_on_path(box, _LISTENER.format(calls=str(self._calls), reply=str(self._reply)))

    def say(self, output, status=0):
        self._reply.write_text(json.dumps([output, status]))

    def find(self, *memories):
        answer = {"memories": memories, "summary": {"done": "", "open": "", "next": ""}}
        self.say(json.dumps({"subtype": "success", "structured_output": answer}))

    @property
    def calls(self):
        return [json.loads(line) for line in self._calls.read_text().splitlines()]
