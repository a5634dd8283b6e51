"""Cut Markdown into statements, each with the headings and the lead-in that give it its sense.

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
_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)
_BLOCK_START = re.compile(r"```|~~~|[|>]|(?:[-*+]|1[.)]) ")

_COLON = re.compile(r"[:：][*_]{0,3}\Z")
_FULL_STOP = re.compile(r"[.!?。！？][*_)\"”]{0,3}\Z")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) |(?<=[。！？])")
_BOLD = re.compile(r"\*\*[^*]+\*\*|__[^_]+__")
_POINTS_AHEAD = re.compile(r"\b(?:following|follows|these|below)\b|以下|如下|下列", re.IGNORECASE)
# Words that make what stands under them untrue, or true only at times.
_QUALIFIER = re.compile(
    r"\b(?:not?|never|don['’]?ts?|avoid\w*|forbid\w*|prohibit\w*|banned|disallowed|deprecated|obsolete|outdated|old|"
    r"rejected|anti-?patterns?|mistakes|pitfalls|bad|wrong|only|when|if|unless|before|after|to-?do|ideas)\b|"
    r"n['’]t\b|[不别別勿禁❌🚫⛔]|避免|[废廢][弃棄]|[过過][时時]",
    re.IGNORECASE,
)
_STEPS = re.compile(
    r"\b(?:steps|how to|procedures?|process|workflow|checklist|set ?up|install|deploy|releas)|步[骤驟]|流程",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(r"\.md\b|\b(?:notes?|memory|memories|readme|user)\b|^\d{4}-\d\d-\d\d$", re.IGNORECASE)
_LONGEST_CONTEXT = 200
_LONGEST_LABEL_WORDS = 6
_LONGEST_STEPS = 800


class Item(NamedTuple):
    """A bullet with all that is nested in it, a paragraph with the code that follows it, or another block."""

    kind: Literal["bullet", "paragraph", "code", "other"]
    text: str  # Each paragraph is on one line. Code, tables and nested lists keep their lines.
    start: int  # Its lines in the source, counted from 0.
    end: int
    parts: tuple[str, ...] = ()  # Each paragraph and piece of code in it, on one line.
    headings: tuple[str, ...] = ()  # The outermost first.
    lead_in: str = ""
    title: str = ""  # The document's. It is among the headings only where it gives sense.

    @property
    def wordings(self) -> list[str]:
        """Return what it says without its context, whole and in parts. Any of these may have been forgotten."""
        return list(dict.fromkeys([self.text, *(part for part in self.parts if not _COLON.search(part))]))

    @property
    def is_label(self) -> bool:
        """Does it only announce something, as "Setup:" does?"""
        return len(self.text) <= _LONGEST_CONTEXT and "\n" not in self.text and bool(_COLON.search(self.text))


class _Heading(NamedTuple):
    level: int
    text: str


class _List(NamedTuple):
    bullets: list[Item]
    is_numbered: bool


_Block = _Heading | Item | _List | None  # None is a break, across which nothing is joined.


def split_front_matter(content: str) -> tuple[str, str]:
    """Return the YAML front matter, and the content with blank lines in its place."""
    match = _FRONT_MATTER.match(content)
    return (match[1] or "", "\n" * match[0].count("\n") + content[match.end() :]) if match else ("", content)


def items(content: str, mark: re.Pattern[str] = _NO_MARK) -> list[Item]:
    """Return the statements in order. A bullet that has the `mark` stays apart, whatever was typed around it."""
    lines = split_front_matter(re.sub("\r\n?", "\n", content))[1].split("\n")
    blocks: list[_Block] = []
    for start, end in pairwise([0, *_cuts(lines, mark), len(lines)]):
        blocks += [*_blocks(lines[start:end], start, mark), None]
    return list(_in_context(_with_code_attached(blocks), mark))


def introduced(context: Sequence[str], text: str) -> str:
    """Put headings and a lead-in before a text, as in "Never do this: Force-push to main."."""
    prefix = "".join(f"{each}: " for each in context if each)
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
    for number, line in enumerate(lines):
        if not mark.search(line):
            continue
        if _BULLET.match(_with_plain_bullet(line)):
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
            yield Item("bullet", _on_one_line(first[bullet.end() :]), offset, offset + 1)
            return
        lines = [_dedented(line, _width(first[: -len(first.lstrip())])) for line in lines]
    tokens = _parser().parse("\n".join(map(_with_plain_bullet, lines)) + "\n")
    rows = _rows(lines, tokens, mark)
    for first_token, *inner in _grouped(tokens, 0):
        kind, (start, end) = first_token.type, first_token.map or (0, 0)
        if kind.endswith("list_open"):
            bullets = [_item(group, rows, offset) for group in _grouped(inner, 1)]
            is_from_one = kind == "ordered_list_open" and not first_token.attrs
            yield _List(bullets, is_from_one and not any(mark.search(each.text) for each in bullets))
        # A sentence above a row of dashes is not meant as a heading.
        elif kind == "heading_open" and ("#" in first_token.markup or not _FULL_STOP.search(inner[0].content)):
            yield _Heading(int(first_token.tag[1]), _plain(inner[0].content))
        elif kind == "heading_open":
            yield Item("paragraph", _on_one_line(inner[0].content), offset + start, offset + end)
        elif kind == "hr":
            yield None
        elif (item := _item([first_token, *inner], rows, offset)).text:
            yield item


def _grouped(tokens: Sequence["Token"], level: int) -> list[list["Token"]]:
    """Return each block of this level, with the tokens inside it."""
    groups: list[list[Token]] = []
    for token in tokens:
        if token.level == level and token.nesting >= 0:
            groups.append([])
        groups[-1].append(token)
    return groups


def _rows(lines: list[str], tokens: Sequence["Token"], mark: re.Pattern[str]) -> list[str | None]:
    """Return the lines with paragraphs unwrapped and comments removed. None stands for a line that is gone."""
    rows: list[str | None] = [_with_plain_bullet(line).rstrip() for line in lines]
    for number, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            rows[start + 1 : end] = [line.rstrip() for line in lines[start + 1 : end]]
        elif token.type == "html_block":
            text = _COMMENT.sub(lambda each: each[0] if mark.search(each[0]) else "", "\n".join(lines[start:end]))
            kept = [_with_plain_bullet(line).rstrip() for line in text.split("\n") if line.strip()]
            rows[start:end] = [*kept, *[None] * (end - start - len(kept))]
        elif token.type == "inline" and tokens[number - 1].type == "paragraph_open":
            # Each line of the content is the end of a line of the source, after its bullets and quotation marks.
            plain = [_with_plain_bullet(line).rstrip() for line in lines[start:end]]
            sizes = [len(line.strip()) for line in token.content.split("\n")]
            if len(sizes) == len(plain):
                words = [line[len(line) - size :] for line, size in zip(plain, sizes, strict=True)]
                rows[start:end] = [None] * (end - start)
                rows[start] = plain[0].removesuffix(words[0]) + _on_one_line(" ".join(words))
    return rows


def _item(tokens: Sequence["Token"], rows: list[str | None], offset: int) -> Item:
    token = tokens[0]
    start, end = token.map or (0, 0)
    while end > start + 1 and rows[end - 1] == "":
        end -= 1
    first, *rest = [row for row in rows[start:end] if row is not None] or [""]
    bullet = _BULLET.match(first) if token.type == "list_item_open" else None
    margin = bullet[0] if bullet else first.removesuffix(first.lstrip())
    width = max(_width(margin), _width(margin.rstrip()) + 1) if bullet else _width(margin)
    text = "\n".join([first[len(margin) :], *(_dedented(row, width) for row in rest)]).strip()
    if token.type == "code_block":
        text = f"```\n{token.content.rstrip()}\n```"
    parts = tuple(
        _on_one_line(f"{each.markup}{each.info} {each.content} {each.markup}") for each in tokens if each.content
    )
    item = Item("other", text if "\n" in text else _on_one_line(text), offset + start, offset + end, parts)
    if token.type in ("fence", "code_block"):
        return item._replace(kind="code")
    return item._replace(kind="bullet" if bullet else "paragraph" if token.type == "paragraph_open" else "other")


def _with_code_attached(blocks: Sequence[_Block]) -> list[_Block]:
    """Join code to the paragraph before it, or to a bullet that leads up to it but under which it is not indented."""
    joined: list[_Block] = [None]
    for block in blocks:
        last = joined[-1]
        if isinstance(block, Item) and block.kind == "code":
            if isinstance(last, Item) and last.kind == "paragraph" and "\n" not in last.text:
                joined[-1] = _joined(last, block)
                continue
            bullet = last.bullets[-1] if isinstance(last, _List) else None
            if isinstance(last, _List) and bullet and (bullet.is_label or bullet.end == block.start):
                last.bullets[-1] = _joined(bullet, block)
                continue
        joined.append(block)
    return joined


def _in_context(blocks: Sequence[_Block], mark: re.Pattern[str]) -> Iterator[Item]:
    title = _title(blocks)
    name = title.text if title else ""
    path: list[_Heading] = []
    lead_in = ""
    for block, following in pairwise([*blocks, None]):
        if isinstance(block, _Heading):
            path = [*(each for each in path if each.level < block.level), block]
        elif isinstance(block, Item) and not mark.search(block.text) and _leads_into(block, following):
            *before, last = filter(None, _SENTENCE_BREAK.split(block.text))
            # Two labels in a row both count.
            lead_in = introduced([lead_in], _plain(last))[-_LONGEST_CONTEXT:]
            if before or len(last) > _LONGEST_CONTEXT:
                yield block._replace(headings=_headings(path, title), title=name)
            continue
        elif block:
            headings = _headings(path, title)
            for item in [block] if isinstance(block, Item) else _of_list(block, headings, lead_in, mark):
                yield item._replace(headings=headings, lead_in=item.lead_in or lead_in, title=name)
        lead_in = ""


def _title(blocks: Sequence[_Block]) -> _Heading | None:
    """Return the heading that names the whole document, if there is one."""
    headings = [block for block in blocks if isinstance(block, _Heading)]
    if not headings or headings[0].level > 1 or _QUALIFIER.search(headings[0].text):
        return None
    is_alone = all(each.level > 1 for each in headings[1:])
    return headings[0] if is_alone or _NAMES_A_FILE.search(headings[0].text) else None


def _headings(path: Sequence[_Heading], title: _Heading | None) -> tuple[str, ...]:
    """Leave out the title, unless it is all that says what a statement is about, as "Staging server" may be."""
    if title and path[-1:] == [title] and " " in title.text and not _NAMES_A_FILE.search(title.text):
        return (title.text[:_LONGEST_CONTEXT],)
    return tuple(each.text[:_LONGEST_CONTEXT] for each in path if each is not title)


def _leads_into(item: Item, following: _Block) -> bool:
    if item.kind != "paragraph" or "\n" in item.text or not isinstance(following, Item | _List):
        return False
    is_sentence = bool(_FULL_STOP.search(item.text))
    if _COLON.search(item.text) or (_BOLD.fullmatch(item.text) and not is_sentence):
        return True
    if not isinstance(following, _List):
        return False
    if is_sentence:
        return bool(_POINTS_AHEAD.search([*filter(None, _SENTENCE_BREAK.split(item.text))][-1]))
    return item.end == following.bullets[0].start or len(item.text.split()) <= _LONGEST_LABEL_WORDS


def _of_list(block: _List, headings: Sequence[str], lead_in: str, mark: re.Pattern[str]) -> Iterator[Item]:
    """Yield a list's statements. Numbered steps are one, since their order matters."""
    bullets = block.bullets
    are_steps = block.is_numbered and len(bullets) > 1 and (lead_in or any(map(_STEPS.search, headings)))
    if are_steps and sum(len(each.text) for each in bullets) <= _LONGEST_STEPS:
        text = "\n".join(
            f"{number}. {indented(each.text, len(f'{number}. '))}" for number, each in enumerate(bullets, 1)
        )
        parts = tuple(part for each in bullets for part in each.parts)
        yield Item("bullet", text, bullets[0].start, bullets[-1].end, parts)
        return
    label = ""
    for number, bullet in enumerate(bullets, 1):
        if bullet.is_label:
            # One such as "Never do this:" leads into the bullets after it, though they are not indented.
            has_followers = any(not (each.is_label or mark.search(each.text)) for each in bullets[number : number + 1])
            if label := _plain(bullet.text) if has_followers and _QUALIFIER.search(bullet.text) else "":
                continue
        yield bullet._replace(lead_in=label and introduced([lead_in], label))


def _joined(item: Item, following: Item) -> Item:
    return item._replace(text=f"{item.text}\n{following.text}", end=following.end, parts=item.parts + following.parts)


def _plain(label: str) -> str:
    """Return a heading or a lead-in without its bold type and its closing mark."""
    return _on_one_line(label.replace("**", "")).rstrip(":：.。 ")


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _with_plain_bullet(line: str) -> str:
    return _OTHER_BULLET.sub(r"\1- ", line)


def _width(margin: str) -> int:
    return len(margin.expandtabs(4))


def _dedented(line: str, width: int) -> str:
    """Remove up to this many columns of indentation. Tabs beyond them stay: a Makefile needs them."""
    column = position = 0
    while column < width and line[position : position + 1] in (" ", "\t"):
        column += 4 - column % 4 if line[position] == "\t" else 1
        position += 1
    return " " * (column - width) + line[position:]
