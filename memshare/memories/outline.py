"""Cut Markdown into items, each with the headings and the lead-in above it. Only the layout decides, never a word.

markdown-it finds the blocks. The text is taken from the source, so it stays as it was typed.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_NO_MARK = re.compile(r"(?!)")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n((?:[ \t]*(?:#.*)?\n)*[\w\"'-]+:(?:.*\n)+?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
    r"|\+\+\+\n(?:.*\n)+?\+\+\+(?:\n|\Z)"
)
# People also type bullets that CommonMark does not have.
_OTHER_BULLET = re.compile(r"^([ \t]*)(?:[–—][ \t]+|[•·・‣◦][ \t]*)|^[-－](?=[^\W\d])")
_BULLET = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
_COMMENTS = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+\s*", re.DOTALL)
_BLOCK_START = re.compile(r"```|~~~|[|>]|(?:[-*+]|1[.)]) ")
_LABEL = re.compile(r".*[:：][*_]{0,3}|\*\*[^*]*[^*.!?。！？]\*\*")
_FULL_STOP = re.compile(r"[.!?。！？][*_)\"”]{0,3}\Z")
_LONGEST_CONTEXT = 400  # It is repeated before each item.
_LONGEST_STEPS = 800


class Item(NamedTuple):
    """A heading, a bullet with all that is nested in it, a paragraph with the code after it, or another block."""

    kind: Literal["heading", "bullet", "paragraph", "code", "other"]
    text: str  # A single paragraph is on one line. Code, tables and nested lists keep their lines.
    lines: Sequence[int]  # Its lines in the source, counted from 0, without comments.
    parts: tuple[str, ...] = ()  # Each paragraph in it, on one line.
    headings: tuple[str, ...] = ()  # The outermost first. A heading is among its own.
    lead_in: str = ""

    @property
    def is_label(self) -> bool:
        """Does it only announce something, as "Setup:" does?"""
        return len(self.text) <= _LONGEST_CONTEXT and bool(_LABEL.fullmatch(self.text))


class _Block(NamedTuple):
    kind: str  # An item's kind, "list", "steps" for a numbered list, or "break", across which nothing is joined.
    items: list[Item]
    level: int = 0  # Of a heading.


_BREAK = _Block("break", [])


def split_front_matter(content: str) -> tuple[str, str]:
    """Return the YAML front matter, and the content with blank lines in its place."""
    match = _FRONT_MATTER.match(content := re.sub("\r\n?", "\n", content))
    return (match[1] or "", "\n" * match[0].count("\n") + content[match.end() :]) if match else ("", content)


def items(content: str) -> list[Item]:
    return [item for item in with_headings(content) if item.kind != "heading"]


def with_headings(content: str, mark: re.Pattern[str] = _NO_MARK) -> Iterator[Item]:
    """Yield the headings and the items in order. A line that has the `mark` is an item, whatever is typed around it."""
    lines = split_front_matter(content)[1].split("\n")
    blocks: list[_Block] = []
    for start, end in pairwise([0, *_cuts(lines, mark), len(lines)]):
        blocks += [*_joined(_blocks(lines[start:end], start, mark), mark), _BREAK]
    path: dict[int, str] = {}
    lead_in = ""
    for block, following in pairwise(blocks):
        if block.kind == "heading":
            path = {level: text for level, text in path.items() if level < block.level}
            path[block.level] = block.items[0].text[:_LONGEST_CONTEXT]
        label = ""
        for item in block.items:
            if item.is_label and item.kind in ("paragraph", "bullet") and not mark.search(item.text):
                label = item.text
            else:
                context = introduced([lead_in, label], "").rstrip() if item.kind != "heading" else ""
                yield item._replace(headings=tuple(path.values()), lead_in=context)
        if block.kind == "paragraph" and (label or following.kind in ("list", "steps")):
            lead_in = introduced([lead_in], block.items[0].text)[-2 * _LONGEST_CONTEXT :]
        else:
            lead_in = ""


def introduced(context: Sequence[str], text: str) -> str:
    """Put headings and a lead-in before a text, as in "Never do this: Force-push to main."."""
    plain = (each.replace("**", "").rstrip(":： ") for each in context)
    prefix = "".join(f"{each} " if _FULL_STOP.search(each) else f"{each}: " for each in plain if each)
    return f"{prefix.rstrip()}\n{text}" if prefix and starts_with_block(text) else prefix + text


def starts_with_block(text: str) -> bool:
    return "\n" in text and bool(_BLOCK_START.match(text))


def has_layout(content: str) -> bool:
    """Does it have code, a list or a table, which would lose their sense on one line?"""
    kinds = ("fence", "code_block", "list_item_open", "table_open")
    return any(token.type in kinds for token in _parser().parse(content))


def indented(text: str, width: int = 2) -> str:
    """Indent all lines but the first, so that they stay within a bullet."""
    return re.sub(r"\n(?=.)", "\n" + " " * width, text)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Commands import this module, and have no use for the parser.

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "reference"])


def _cuts(lines: list[str], mark: re.Pattern[str]) -> list[int]:
    """Return where to parse afresh, so that an open fence or comment takes in no marked bullet, nor its heading."""
    cuts = set()
    for number in (number for number, line in enumerate(lines) if mark.search(line)):
        if _BULLET.match(_with_plain_bullet(lines[number])):
            cuts.add(number)
            if number >= 2 and not lines[number - 1] and lines[number - 2].startswith("## "):
                cuts.add(number - 2)
        if number + 1 < len(lines) and lines[number + 1][:1].strip():
            cuts.add(number + 1)
    return sorted(cuts)


def _blocks(lines: list[str], offset: int, mark: re.Pattern[str]) -> Iterator[_Block]:
    if lines and mark.search(lines[0]):
        first = _with_plain_bullet(lines[0])
        if len(lines) == 1 and (bullet := _BULLET.match(first)):  # Most of our own files. The parser is far slower.
            yield _Block("list", [Item("bullet", _on_one_line(first[bullet.end() :]), [offset])])
            return
        lines = [_dedented(line, first[: -len(first.lstrip())]) for line in lines]
    for tokens in _grouped(_parser().parse("\n".join(map(_with_plain_bullet, lines)) + "\n"), 0):
        opening = tokens[0]
        if opening.type.endswith("list_open"):
            is_from_one = opening.type == "ordered_list_open" and not opening.attrs
            bullets = [_item(group, lines, offset, mark) for group in _grouped(tokens[1:], 1)]
            yield _Block("steps" if is_from_one else "list", [bullet for bullet in bullets if bullet.text])
        elif opening.type == "hr":
            yield _BREAK
        elif (item := _item(tokens, lines, offset, mark)).text:
            yield _Block(item.kind, [item], int(opening.tag[1]) if item.kind == "heading" else 0)


def _grouped(tokens: Sequence["Token"], level: int) -> list[list["Token"]]:
    """Return each block of this level, with the tokens inside it."""
    groups: list[list[Token]] = []
    for token in tokens:
        if token.level == level and token.nesting >= 0:
            groups.append([])
        groups[-1].append(token)
    return groups


def _item(tokens: Sequence["Token"], lines: list[str], offset: int, mark: re.Pattern[str]) -> Item:
    opening = tokens[0]
    comments = [t for t in tokens if t.type == "html_block" and _COMMENTS.fullmatch(t.content)]
    hidden = {number for each in comments if not mark.search(each.content) for number in range(*each.map or (0, 0))}
    numbers = [number for number in range(*opening.map or (0, 0)) if number not in hidden]
    while numbers and not lines[numbers[-1]].strip():
        numbers.pop()
    first, *rest = [lines[number].rstrip() for number in numbers] or [""]
    first = _with_plain_bullet(first)
    bullet = _BULLET.match(first) if opening.type == "list_item_open" else None
    margin = bullet[0] if bullet else first.removesuffix(first.lstrip())
    text = "\n".join([first[len(margin) :], *(_dedented(line, margin) for line in rest)]).strip()
    parts = tuple(_on_one_line(token.content) for token in tokens if token.type == "inline")
    item = Item("bullet" if bullet else "other", text, [offset + number for number in numbers], parts)
    inner = [token.type for token in tokens if token.nesting >= 0 and (token.map or [0])[0] not in hidden]
    if inner == ["list_item_open", "paragraph_open", "inline"]:
        return item._replace(text=parts[0])
    if opening.type in ("paragraph_open", "heading_open"):
        # A sentence above a row of dashes is not meant as a heading.
        is_heading = "#" in opening.markup or (opening.markup and not _FULL_STOP.search(parts[0]))
        return item._replace(kind="heading" if is_heading and not mark.search(text) else "paragraph", text=parts[0])
    if opening.type == "code_block":
        return item._replace(kind="code", text=f"```\n{opening.content.rstrip()}\n```")
    return item._replace(kind="code") if opening.type == "fence" else item


def _joined(blocks: Iterator[_Block], mark: re.Pattern[str]) -> list[_Block]:
    """Make one item of what cannot be read apart: numbered steps, and code with the words that lead up to it."""
    joined = [_BREAK]
    for block in blocks:
        if block.kind == "steps" and sum(len(item.text) for item in block.items) <= _LONGEST_STEPS:
            is_one = len(block.items) > 1 and not any(mark.search(item.text) for item in block.items)
            block = block._replace(items=[_as_one(block)]) if is_one else block
        last = joined[-1]
        before = last.items[-1] if last.items and last.kind != "heading" else None
        if before and block.kind == "code":
            is_joined = last.kind == "paragraph" or before.is_label or before.lines[-1] + 1 == block.items[0].lines[0]
        else:  # A lead-in that is too long to repeat keeps its list.
            is_long = before and last.kind == "paragraph" and len(before.text) > _LONGEST_CONTEXT
            is_joined = bool(is_long and block.kind in ("list", "steps") and block.items)
        if before and is_joined and not mark.search(before.text):
            after = block.items[0] if len(block.items) == 1 and block.kind != "list" else _as_one(block)
            lines, parts = [*before.lines, *after.lines], before.parts + after.parts
            kind = before.kind if block.kind == "code" else "bullet"
            last.items[-1] = Item(kind, f"{before.text}\n{after.text}", lines, parts)
            joined[-1] = last._replace(kind="other")
        else:
            joined.append(block)
    return joined


def _as_one(block: _Block) -> Item:
    markers = [f"{number}. " if block.kind == "steps" else "- " for number in range(1, len(block.items) + 1)]
    text = "\n".join(
        marker + indented(item.text, len(marker)) for marker, item in zip(markers, block.items, strict=True)
    )
    lines = [number for item in block.items for number in item.lines]
    return Item("bullet", text, lines, tuple(part for item in block.items for part in item.parts))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _with_plain_bullet(line: str) -> str:
    return _OTHER_BULLET.sub(r"\1- ", line)


def _dedented(line: str, margin: str) -> str:
    """Remove indentation up to the width of the margin. Tabs beyond that stay: a Makefile needs them."""
    width, column, position = len(margin.expandtabs(4)) + bool(margin[-1:].strip()), 0, 0
    while column < width and line[position : position + 1] in (" ", "\t"):
        column += 4 - column % 4 if line[position] == "\t" else 1
        position += 1
    return " " * (column - width) + line[position:]
