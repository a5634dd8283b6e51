"""The filters and globals of the templates."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from difflib import SequenceMatcher

from flask import request, url_for
from jinja2 import Environment
from markupsafe import Markup, escape

from memshare.display import count, local_time, printable
from memshare.dream.headings import HEADINGS
from memshare.hosts.registry import HOSTS
from memshare.recall.render import project_name, speaker
from memshare.store import memories
from memshare.store.kinds import TYPES
from memshare.text.terms import CJK, simplified
from memshare.web import markdown
from memshare.web.pages import filters_of

MEMORY_ID = re.compile(r"\bm[0-9a-v]{6,}\b")
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_PIECE = re.compile(rf"[{CJK}]|[^\W{CJK}]+|\s+|.")
_CODE = re.compile(r"(```[^`]{1,5000}```|`[^`\n]{1,200}`)")
_CODE_OR_ID = re.compile(rf"`([^`\n]+)`|({MEMORY_ID.pattern})")
_LONGEST_DIFF = 600  # In pieces. Comparing takes quadratic time.
_ONE_VISIT = ("endpoint", "notice", "at", "message")  # Arguments that the next page does not keep.
_AGENTS = {name: host.title for name, host in HOSTS.items()}
_MIRRORS = {
    memories.BY_TEAM: "TEAM_MEMORY.md",
    **{origin: host.title for host in HOSTS.values() for origin in host.mirrors},
}
_ACTORS = {
    memories.BY_USER: "you",
    memories.BY_MARKDOWN: "you, in the Markdown file",
    memories.BY_RULES: "the rules",
    memories.BY_LLM: "the language model",
    memories.BY_DREAM: "a dream",
    memories.BY_RECALL: "a recall",
    memories.BY_SYNC: "a sync",
    memories.BY_IMPORT: "an import",
    **_MIRRORS,
}


def register(templates: Environment) -> None:
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.finalize = _shown
    templates.filters |= {
        "counted": count,
        "day": _day,
        "language": _language,
        "local_time": local_time,
        "markdown": markdown.rendered,
        "message": _message,
        "number": "{:,}".format,
        "project_name": project_name,
        "split_at_code": _CODE.split,
    }
    templates.globals |= {
        "ACTORS": _ACTORS,
        "AGENTS": _AGENTS,
        "HEADINGS": HEADINGS,
        "LONGEST_MARKDOWN": markdown.LONGEST,
        "LONGEST_TEXT": memories.LONGEST_TEXT,
        "MIRRORS": _MIRRORS,
        "TYPES": TYPES,
        "difference": _difference,
        "filters_of": filters_of,
        "speaker": speaker,
        "this_page": _this_page,
        "zip": zip,
    }


def _message(text: str, ids: Sequence[str] = ()) -> Markup:
    """Render a sentence of our own: what is in backticks as code, and each of these memories' ids as a link."""

    def marked_up(match: re.Match[str]) -> str:
        if match[1]:
            return f"<code>{match[1]}</code>"
        if any(id.startswith(match[2]) for id in ids):
            return f'<a href="{escape(url_for("memories.item", id=match[2]))}"><code>{match[2]}</code></a>'
        return match[2]

    shown = _CODE_OR_ID.sub(marked_up, escape(printable(text)))
    return Markup(f'<span lang="{_language(text)}">{shown}</span>')


def _this_page(**changes: object) -> str:
    """Return the current page's address, with some arguments changed."""
    kept = {name: value for name, value in request.args.items() if name.isalpha() and name not in _ONE_VISIT}
    return url_for(request.endpoint or "", **{**kept, **(request.view_args or {}), **changes})


def _shown(value: object) -> object:
    """Make control characters visible. Every value in a template passes through here before it is escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _language(text: str) -> str:
    """Return the text's language tag. Han characters are drawn differently in each, and a browser cannot guess it."""
    if not _HAN.search(text):
        return "en"
    return "ja" if _KANA.search(text) else "zh-Hans" if simplified(text) == text else "zh-Hant"


def _day(iso_time: str) -> str:
    day = datetime.fromisoformat(iso_time).astimezone().date()
    return {0: "Today", 1: "Yesterday"}.get((date.today() - day).days, f"{day:%A}, {day.day} {day:%B %Y}")


def _difference(before: str, after: str) -> list[tuple[str, str]]:
    """Split two texts into matching and differing runs, as (before, after) pairs."""
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    if max(len(old), len(new)) > _LONGEST_DIFF:
        return [(before, after)]
    runs = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in runs]
