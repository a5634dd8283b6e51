"""Run `claude -p` on a session's own account, with no hooks, tools, attachments, notes or transcript."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson

from memshare import files
from memshare.errors import Cancelled
from memshare.hook import variables
from memshare.lenient_json import dig
from memshare.llm.backend import Failure, TooLong
from memshare.privacy.destinations import Destination
from memshare.store import llm_calls
from memshare.store.database import CLAUDE_CONFIG, CLAUDE_PROGRAM, Database
from memshare.system import child_process

NOT_LOGGED_IN = "Claude Code is not logged in. Run `claude`, then /login."
NOT_FOUND = "The `claude` program was not found. Run `memshare distill` in a shell that has it on PATH."
_USUAL_PLACES = ("~/.local/bin", "~/.claude/local")
_STATUS_SECONDS = 20
DEFAULT_MODEL = "haiku"
_FAMILIES = ("haiku", "sonnet", "opus", "claude")  # The cheapest first. One that is not listed counts as the dearest.
_TOKEN_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
# Options that a client may refuse, each with how it says so and what to pass instead.
_OPTIONAL = {
    "--safe-mode": (re.compile(rb"unknown option.*--safe-mode"), []),
    # An administrator's MCP servers cannot be left out, but their tools can.
    "--strict-mcp-config": (re.compile(rb"cannot use --strict-mcp-config"), ["--disallowedTools", "mcp__*"]),
}
_VARIABLES = {
    # Otherwise an `@path` in the conversation makes the client read that file and send it.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # The client's own telemetry and error reports.
    # These two stand in for --safe-mode on a client that lacks it.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # Hooks that an administrator manages cannot be switched off. If ours are among them, they do nothing.
    "MEMSHARE_DISABLE": "1",
}


def record_client(database: Database) -> None:
    """Record the shell's `claude` and config folder, which the server's environment may lack. Commands call this."""
    if program := shutil.which("claude"):
        database.put(CLAUDE_PROGRAM, os.path.abspath(program))
    if folder := os.environ.get("CLAUDE_CONFIG_DIR"):
        # macOS keys the login on the exact spelling. Only a relative path must change, since calls run elsewhere.
        absolute = folder if os.path.isabs(folder) else str(files.from_variable("CLAUDE_CONFIG_DIR", folder))
        database.put(CLAUDE_CONFIG, absolute)


def find_program(database: Database | None) -> str | None:
    path = os.pathsep.join([*os.get_exec_path(), *map(os.path.expanduser, _USUAL_PLACES)])
    return shutil.which(str((database and database.get(CLAUDE_PROGRAM)) or "")) or shutil.which("claude", path=path)


class Claude:
    name = "claude"
    batch_characters = 30_000
    tokens: int | None = None

    def __init__(self, database: Database, destination: Destination, is_cancelled: Callable[[], bool]) -> None:
        self._database = database
        self._settings, self._variables = destination.settings, destination.variables
        self._config = destination.config_folder
        self._model = destination.settings.llm_model or DEFAULT_MODEL
        self._is_cancelled = is_cancelled
        self.program = find_program(database)

    def is_usable(self) -> bool:
        if self._settings.llm == "claude" or self._is_logged_in():
            return True
        # Falling back to the rules is normal if the login has never worked, and an outage if it has.
        if llm_calls.has_login_answered(self._database):
            raise Failure(self._why_unusable())
        return False

    def describe(self) -> str:
        if self._is_logged_in():
            return f"by {self.program} ({self._model})"
        if self._settings.llm == "claude" or llm_calls.has_login_answered(self._database):
            raise Failure(self._why_unusable())
        return f"by the rules. {self._why_unusable()}"

    def _why_unusable(self) -> str:
        if not self.program:
            return NOT_FOUND
        return f"{NOT_LOGGED_IN} Its config folder is {self._config}." if self._config else NOT_LOGGED_IN

    def _is_logged_in(self) -> bool:
        return bool(self.program) and self._run(["auth", "status"], "", _STATUS_SECONDS).returncode == 0

    def ask(self, instructions: str, text: str, schema: dict[str, Any]) -> object:
        arguments = [
            *("-p", "--settings", '{"disableAllHooks":true}', "--tools", "", *_OPTIONAL),
            # The user's own mode would apply otherwise: plan mode takes a dearer model, and bypassing fails as root.
            *("--permission-mode", "default", "--model", self._model),
            *("--disable-slash-commands", "--no-session-persistence"),
            *("--system-prompt", instructions, "--output-format", "json"),
            *("--json-schema", orjson.dumps(schema).decode()),
        ]
        seconds = self._settings.llm_seconds
        done = self._run(arguments, text, seconds)
        while option := _refused_option(done, arguments):
            at = arguments.index(option)
            arguments[at : at + 1] = _OPTIONAL[option][1]
            done = self._run(arguments, text, seconds)
        if done.returncode == child_process.TIMED_OUT:
            raise Failure.timed_out(seconds)
        result = _result(done)
        self.tokens = _tokens(result)
        _check_model(result, self._model)
        return _answer(result, done.returncode)

    def _run(self, arguments: list[str], stdin: str, seconds: int) -> subprocess.CompletedProcess[bytes]:
        if not self.program:
            raise Failure(NOT_FOUND)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MEMSHARE_", "HF_"))}
        # The server's own proxy and account are those of whichever shell started it.
        of_server = {*variables.NETWORK, *variables.of_claude(inherited)}
        environment = {name: value for name, value in inherited.items() if name.upper() not in of_server}
        # An older client from npm is a script, and finds Node beside itself.
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(self.program)])
        environment |= {**self._variables, **_VARIABLES}
        done = child_process.run([self.program, *arguments], stdin, environment, seconds, self._is_cancelled)
        if done is None:
            raise Cancelled("The call was stopped, since memshare was paused or its settings changed.")
        return done


def _refused_option(done: subprocess.CompletedProcess[bytes], arguments: list[str]) -> str | None:
    printed = done.stdout + done.stderr if done.returncode else b""
    refused = (option for option, (refusal, _) in _OPTIONAL.items() if option in arguments and refusal.search(printed))
    return next(refused, None)


def _result(done: subprocess.CompletedProcess[bytes]) -> dict[str, Any]:
    """Return the client's result message. If it printed anything else, that is the message of an error."""
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(done.stdout):
            case dict(result) | [*_, dict(result)]:  # With the setting `verbose`, it prints every message.
                return result
    return {"is_error": True, "result": (done.stdout + done.stderr).decode(errors="replace")}


def _tokens(result: dict[str, Any]) -> int | None:
    counts = (dig(each, int, name) for each in dig(result, dict, "modelUsage").values() for name in _TOKEN_COUNTS)
    return sum(counts) or None


def _check_model(result: dict[str, Any], asked_for: str) -> None:
    """Raise if a dearer model answered. The client takes one without a word if its settings forbid or remap ours."""
    allowed = _price_rank(asked_for)
    for model in result.get("modelUsage") or ():
        if allowed is not None and (_price_rank(model) or 0) > allowed:
            raise Failure(
                f"Claude Code answered with {model}, which costs more than {asked_for}, so memshare has stopped. "
                f"Allow {asked_for} in Claude Code's settings (availableModels), or accept the cost with "
                f"`memshare config set llm_model {shlex.quote(model)}`. Then run `memshare distill`.",
                needs_user=True,
            )


def _price_rank(model: str) -> int | None:
    """Return None for a name that tells no price, such as that of another maker's model."""
    return next((rank for rank, family in enumerate(_FAMILIES) if family in model.lower()), None)


def _answer(result: dict[str, Any], exit_status: int) -> object:
    is_error = result.get("is_error") or exit_status
    if not is_error and result.get("structured_output") is not None:
        return result["structured_output"]
    said = str(result.get("result") or "") if is_error else ""
    status = result.get("api_error_status")
    if result.get("api_error") == "no_credential" or "not logged in" in said.lower():
        raise Failure(NOT_LOGGED_IN)
    if result.get("terminal_reason") == "prompt_too_long":
        raise TooLong(said=said)
    if result.get("stop_reason") == "refusal":
        raise Failure("Claude declined to read a conversation. Others go first from now on.", said, blames_text=True)
    if result.get("api_error") == "usage_limit_reached" or ("limit" in said.lower() and not status):
        raise Failure("Claude has reached its usage limit. memshare waits, then tries again.", said)
    if status or result.get("terminal_reason") == "api_error" or said.startswith(("API Error", "Credit balance")):
        raise Failure.of_status("Claude", status, said)
    if "subtype" not in result and is_error:
        raise Failure(f"`claude` exited with status {exit_status} and no answer. Check that it runs; update it.", said)
    raise Failure.malformed()
