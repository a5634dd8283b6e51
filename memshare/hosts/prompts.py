"""What a prompt may hold besides its user's own words, in any coding agent."""

import re

# A plugin or a folder puts its name before a command's.
_OUR_COMMAND = re.compile(
    r"\s*/(?:[\w.:-]{0,80}:|[\w-]{0,40}memshare[_-]+)?(remember|recall|forget|dreaming)(?!\S)", re.IGNORECASE
)
_WRAPPER_TAG = (
    r"(?:system|wrapper|harness|workspace|environment)[-_][\w-]{1,40}"
    r"|(?:[\w-]{1,40}[-_])?preamble|[\w-]{1,40}[-_](?:instructions?|context|system[-_]prompt)"
)
_WRAPPER = re.compile(rf"\s*<({_WRAPPER_TAG})(?: [^<>\n]*)?>", re.IGNORECASE)
_WRAPPER_END = re.compile(rf"</({_WRAPPER_TAG})>\s*\Z", re.IGNORECASE)
# These stand for an image or a paste, as in "[Image #1]" or "[Pasted text #2 +40 lines]".
_PLACEHOLDERS = re.compile(r"\A(?:\s*\[(?:(?:Image|Audio|Video|File|Pasted text) #|Pasted Content )\d[^]\n]*\])+\s*")


def own_words(prompt: str) -> str:
    """Remove the blocks that an app has put around what its user typed, and the placeholders that it starts with."""
    while (block := _WRAPPER.match(prompt)) and (end := prompt.find(f"</{block[1]}>")) > 0:
        prompt = prompt[end + len(f"</{block[1]}>") :].lstrip()
    while (end_tag := _WRAPPER_END.search(prompt[-100:])) and (start := prompt.rfind(f"\n<{end_tag[1]}")) > 0:
        prompt = prompt[:start].rstrip()
    return _PLACEHOLDERS.sub("", prompt)


def our_command(prompt: str) -> str | None:
    """Return the plain name of memshare's slash command, if the prompt is one."""
    return match[1].lower() if (match := _OUR_COMMAND.match(prompt)) else None


def is_look_up(prompt: str) -> bool:
    """Tell whether the prompt is a command of ours whose turn repeats what is stored, and so is not kept."""
    return our_command(prompt) not in (None, "remember")
