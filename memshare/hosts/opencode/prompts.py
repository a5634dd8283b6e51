"""Tell what a person typed from what OpenCode sends in their name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memshare.hosts.installer.syntax import JSON5, Unusable
from memshare.hosts.lines import Json
from memshare.hosts.prompts import own_words
from memshare.lenient_json import dig

_BUILT_IN = {
    "init": "Create or update `AGENTS.md` for this repository.\n\nThe goal is a compact instruction file$1",
    "review": "You are a code reviewer. Your job is to review code changes and provide actionable feedback.$1",
    "schedule": "Manage scheduled prompts for this session.\n$1",
}
_FILLED_IN = re.compile(r"\$ARGUMENTS|\$[1-9]\d*|!`[^`]+`")
_FRONT_MATTER = re.compile(r"\A---\r?\n.*?^---\s*$", re.DOTALL | re.MULTILINE)
_SHORTEST = 16  # Anyone might type the words of a shorter template.


def is_typed(prompt: Json) -> bool:
    """Only an interactive client sends the list of the agents that a prompt mentions, even if that is empty."""
    return "agents" in prompt and not {"source", "schedule"} & dig(prompt, dict, "metadata").keys()


def words(prompt: Json, config: Path, folder: str) -> str:
    """Return the prompt as it was given. No field marks a slash command's template, so that is known by its text."""
    text: str = prompt["text"].strip()
    if "displayText" in dig(prompt, dict, "metadata"):  # The app's prompts have this, without the notes that it adds.
        return dig(prompt, str, "metadata", "displayText")
    if not is_typed(prompt) and len(text) > 1 and text[0] == text[-1] == '"':  # `opencode run` adds these.
        return text[1:-1].replace('\\"', '"')
    for name, template in _templates(config, Path(folder)):
        first, *rest = pieces = _FILLED_IN.split(template)
        is_match = text.startswith(first.rstrip()) and all(piece.strip() in text for piece in rest)
        if is_match and len("".join(pieces).strip()) >= _SHORTEST:
            has_only_arguments = _FILLED_IN.findall(template) in ([], ["$ARGUMENTS"])
            arguments = text[len(first) :].removesuffix("".join(rest).strip()) if has_only_arguments else ""
            return f"/{name} {arguments.strip()}".strip()
    return own_words(text)


def _templates(config: Path, folder: Path) -> Iterator[tuple[str, str]]:
    yield from _BUILT_IN.items()
    above = [folder, *folder.parents]
    own = [config, *(each / ".opencode" for each in above)]
    for commands in (each / name for each in own for name in ("command", "commands")):
        for root, _, names in os.walk(commands, followlinks=True):
            for path in (Path(root, name) for name in names if name.endswith(".md")):
                with suppress(OSError):
                    text = path.read_text(encoding="utf-8-sig", errors="replace")
                    yield str(path.relative_to(commands).with_suffix("")), _FRONT_MATTER.sub("", text).strip()
    for path in (each / name for each in [*own, *above] for name in ("opencode.json", "opencode.jsonc")):
        with suppress(OSError, Unusable):
            if b'"template"' in (content := path.read_bytes()):  # The parser is slow.
                settings = JSON5.parse(content)
                for name, command in (dig(settings, dict, "command") | dig(settings, dict, "commands")).items():
                    yield name, dig(command, str, "template").strip()
