"""The filters and globals of the templates."""

import re
from datetime import date, datetime
from difflib import SequenceMatcher

from flask import request, url_for
from jinja2 import Environment
from markupsafe import Markup

from memshare.display import count, local_time, printable
from memshare.dream.headings import HEADINGS
from memshare.hosts.registry import HOSTS, OWN_PROJECTS
from memshare.recall import reasons
from memshare.recall.render import project_name, speaker
from memshare.store.memories import BY_TEAM, LONGEST_TEXT, TYPES
from memshare.text.terms import CJK, simplified
from memshare.web import markdown
from memshare.web.pages import filters_of

_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_PIECE = re.compile(rf"[{CJK}]|[^\W{CJK}]+|\s+|.")
_CODE = re.compile(r"(```[^`]{1,5000}```|`[^`\n]{1,200}`)")
_LONGEST_DIFF = 600  # In pieces. Comparing takes quadratic time.
_ONE_VISIT = ("endpoint", "notice", "at", "message")  # Arguments that the next page does not keep.
_AGENTS = {name: host.title for name, host in HOSTS.items()}
_MIRRORS = {BY_TEAM: "TEAM_MEMORY.md", **{origin: host.title for host in HOSTS.values() for origin in host.mirrors}}


def register(templates: Environment) -> None:
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.finalize = _shown
    templates.filters |= {"counted": count, "local_time": local_time, "project_name": project_name}
    templates.filters |= {
        "language": _language,
        "day": _day,
        "split_at_code": _CODE.split,
        "markdown": markdown.rendered,
    }
    templates.globals |= {"AGENTS": _AGENTS, "HEADINGS": HEADINGS, "speaker": speaker, "TYPES": TYPES}
    templates.globals |= {"LONGEST_TEXT": LONGEST_TEXT, "difference": _difference, "this_page": _this_page}
    templates.globals |= {"MIRRORS": _MIRRORS, "OWN_PROJECTS": OWN_PROJECTS, "zip": zip, "filters_of": filters_of}
    templates.globals |= {"LONGEST_MARKDOWN": markdown.LONGEST, "SIGNALS": reasons.SIGNALS}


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
