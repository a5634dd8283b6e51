"""Change the values in a JSON or JSON5 text, and keep its comments and layout. No library does that for JSON5."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf"""{_COMMENT}|("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[][{{}},:]|[^][{{}},:/\s\ufeff]+)""", re.S)


class _Member(NamedTuple):
    """Where an object's member or an array's item is in the text."""

    key: str  # As it is written.
    start: int
    value_start: int
    end: int
    comma: int  # 0 if none follows.


class Patcher:
    def __init__(self, text: str, parse: Callable[[str], Any]) -> None:
        self._parse = parse
        self._text = text if any(token[1] for token in _TOKEN.finditer(text)) else text + "{}\n"
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._step = found[1] if (found := re.search(r"\n([ \t]+)[^\s*]", text)) else "  "

    def patched(self, old: Any, new: Any) -> str:
        """Return the text with the value `new`, given that it has the value `old`."""
        text = self._text
        first, *_, last = (token for token in _TOKEN.finditer(text) if token[1])
        margin = "" if "\n" in text.strip() or not old else None
        return (
            text[: first.start()] + self._value(text[first.start() : last.end()], old, new, margin) + text[last.end() :]
        )

    def _value(self, text: str, old: Any, new: Any, margin: str | None) -> str:
        """Patch the text of one value. `margin` is the indentation of its line, or None if it shares the line."""
        if old == new:
            return text
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return self._dumped(new, margin)
        members = _members(text)
        if isinstance(old, dict):
            keys = [self._parse(each.key) if each.key[0] in "\"'" else each.key for each in members]
            pairs = [(old[key], new[key]) if key in new else None for key in keys]
            added = [(f"{self._dumped(key, None)}: ", value) for key, value in new.items() if key not in old]
        else:
            pairs, rest = _paired(old, new)
            added = [("", value) for value in rest]
        for number, pair in reversed(list(enumerate(pairs))):
            member = members[number]
            if pair:
                value = self._value(
                    text[member.value_start : member.end], pair[0], pair[1], _margin(text, member.start)
                )
                text = text[: member.value_start] + value + text[member.end :]
            else:
                members = _members(text := _without(text, number))
        for label, value in added:
            text = self._appended(text, label, value, margin)
        return text

    def _appended(self, text: str, label: str, value: Any, margin: str | None) -> str:
        body, members = text[:-1].rstrip(), _members(text)
        closing, last = text[len(body) :], members[-1] if members else None
        inner = _margin(text, last.start) if last else None
        if inner is None and ("\n" in closing or not (last or margin is None)):
            inner = (margin or "") + self._step
            closing = closing if "\n" in closing else f"{self._newline}{margin}{text[-1]}"
        if last and not last.comma:
            body = f"{body[: last.end]},{body[last.end :]}"
        gap = self._newline + inner if inner is not None else " " if last else ""
        return f"{body}{gap}{label}{self._dumped(value, inner)}{',' if last and last.comma else ''}{closing}"

    def _dumped(self, value: Any, margin: str | None) -> str:
        text = json.dumps(value, indent=None if margin is None else self._step, ensure_ascii=False)
        return text.replace("\n", f"{self._newline}{margin}")


def _members(text: str) -> list[_Member]:
    """Locate the members of the object or array that the text is."""
    members: list[_Member] = []
    key, start, value_start, end, depth = "", 0, 0, 0, 0
    for token in _TOKEN.finditer(text, 1, len(text) - 1):
        if not (word := token[1]):
            continue
        if not depth and word == ",":
            members.append(_Member(key, start, value_start, end, token.start()))
            key, start, value_start = "", 0, 0
        elif not depth and word == ":":
            key, value_start = text[start:end], 0
        else:
            start, value_start, end = start or token.start(), value_start or token.start(), token.end()
            depth += (word in "[{") - (word in "]}")
    return [*members, _Member(key, start, value_start, end, 0)] if start else members


def _paired(old: list[Any], new: list[Any]) -> tuple[list[tuple[Any, Any] | None], list[Any]]:
    """Pair each old item with what it becomes, or with None if it goes. Also return the items to append."""
    pairs: list[tuple[Any, Any] | None] = []
    rest = list(new)
    for number, item in enumerate(old):
        stays = bool(rest) and (item == rest[0] or rest[0] not in old[number + 1 :])
        pairs.append((item, rest.pop(0)) if stays else None)
    return pairs, rest


def _without(text: str, number: int) -> str:
    members = _members(text)
    member = members[number]
    before, after = text[: member.start].rstrip(), text[member.end :]
    if member.comma:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif number:
        before = before[: members[number - 1].comma] + before[members[number - 1].comma + 1 :]
    if after.partition("\n")[0].strip() and _margin(text, member.start) is not None:
        # Something else is on its line, and must not become part of a comment on the line above.
        before, after = before + text[len(text[: member.start].rstrip()) : member.start], after.lstrip()
    return before + after if (before + after)[1:-1].strip() else text[0] + text[-1]


def _margin(text: str, position: int) -> str | None:
    _, has_break, before = text[:position].rpartition("\n")
    return before if has_break and not before.strip() else None
