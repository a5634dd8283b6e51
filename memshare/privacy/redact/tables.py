"""Find secrets by the heading of their column, in text tables, CSV and SQL inserts."""

import re
from collections.abc import Iterator

from memshare.privacy.redact import labels
from memshare.privacy.redact.values import Span

_STEMS = ("pass", "pwd", "secret", "token", "key", "密", "口令")
_HEADING = re.compile(r"""[\s"'`*]*\w[\w -]{0,30}[\s"'`*]*""")
# A cell of a row that is divided by bars, tabs, commas or wide spaces.
_CELLS = [re.compile(cell) for cell in (r"[^|│]+", r"[^\t]+", r"[^,]+", r"\S+(?: \S+)*")]
_INSERT = re.compile(r"\(([\w\s,`\"]{1,500})\)\s{0,20}(?i:values)((?:[\s,]{0,20}\((?:[^()]|\(\)){1,1000}\))+)")
_SQL_ROW = re.compile(r"\((?:[^()]|\(\))+\)")
_SQL_CELL = re.compile(r"'[^']*'|[^\s,(']+")

Columns = dict[int, labels.Kind]


def find(text: str) -> Iterator[Span]:
    """Yield where the cells are that hold secrets."""
    if not _has_stem(text):
        return
    yield from _in_tables(text)
    for insert in _INSERT.finditer(text):
        if columns := _secret_columns(insert[1].split(",")):
            for row in _SQL_ROW.finditer(text, *insert.span(2)):
                yield from _in_row(list(_SQL_CELL.finditer(text, row.start(), row.end() - 1)), columns)


def _has_stem(text: str) -> bool:
    lowered = text.lower()
    return any(stem in lowered for stem in _STEMS)


def _in_tables(text: str) -> Iterator[Span]:
    """Find secrets in text tables. A table goes on for as long as its rows have as many cells as its heading."""
    cell, width, columns = _CELLS[0], 0, Columns()
    # Rules between the rows are passed over.
    for line in re.finditer(r"(?m)^(?:[^\w\n]*+\w.*|$)", text):
        if columns and len(cells := list(cell.finditer(text, *line.span()))) == width:
            yield from _in_row(cells, columns)
            continue
        columns = {}
        if len(line[0]) <= 300 and _has_stem(line[0]):
            for cell in _CELLS:
                headings = cell.findall(line[0])
                width, columns = len(headings), _secret_columns(headings)
                if columns:
                    break


def _secret_columns(headings: list[str]) -> Columns:
    are_headings = all(_HEADING.fullmatch(heading) for heading in headings if heading.strip())
    if len(headings) < 2 or headings[0].strip().isdigit() or not are_headings:
        return {}
    return {index: kind for index, heading in enumerate(headings) if (kind := labels.kind(heading.strip()))}


def _in_row(cells: list[re.Match[str]], columns: Columns) -> Iterator[Span]:
    for index, cell in enumerate(cells):
        value = cell[0].strip(" \r\"'`")
        kind = columns.get(index)
        if kind and " " not in value and kind.admits(value, kind.stated, may_be_code=True):
            start = cell.start() + cell[0].index(value)
            yield start, start + len(value)
