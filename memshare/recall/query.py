"""Turn a prompt into the queries to search for."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memshare.capture import roles
from memshare.display import two_ends
from memshare.privacy.clean import strip_hidden
from memshare.text import cues, sentences
from memshare.text.steering import names_no_subject
from memshare.text.terms import terms

_LONGEST_QUERY = 600
_CLIENT_MARKUP = re.compile(r"</?pasted_content[^>]{0,40}>|\[Image #\d+\]|^\s*/[\w:-]+(?=\s|$)")
_PATH = re.compile(r"(?<![\w/.:-])(?:[\w.-]+/)*?([\w.-]+)/([\w-]+)\.[a-z]{1,4}(?![\w/-])", re.ASCII)
_TICKET_LINK = re.compile(r"https?://\S{1,200}/(?:issues|pull|merge_requests)/(\d+)\S*")


@dataclass(frozen=True)
class Query:
    text: str
    words: str  # The text with each path cut to its last two names, or it would be near to any text with a path.
    terms: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Query":
        text = two_ends(text.strip(), _LONGEST_QUERY // 2, "\n")
        words = _PATH.sub(r"\1 \2", text)
        return cls(text, words, tuple(dict.fromkeys(terms(words))))

    @property
    def paths(self) -> list[str]:
        return [path[0] for path in _PATH.finditer(self.text)]


def asks_about_past(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_QUERY and bool(cues.THE_PAST.search(prompt))


def only_asks(prompt: str) -> bool:
    """Return whether a prompt is a question, and not a request that is put as one."""
    return len(prompt) <= _LONGEST_QUERY and bool(cues.QUESTION.search(prompt)) and not cues.REQUEST.search(prompt)


@lru_cache(maxsize=4)  # Each search for one prompt asks.
def queries(prompt: str) -> list[Query]:
    """Return the queries for a prompt, or none if it names no subject."""
    parts = _parts(prompt)
    # A plan or a report brings its own context, and only a question beside it can need more.
    if roles.is_document(parts[0]):
        parts = [part for part in parts[1:] if cues.QUESTION.search(part)]
    return [query for part in parts if not names_no_subject((query := Query.of(part)).text)]


def of_each_part(prompt: str) -> list[Query]:
    """Return the queries for the whole prompt and for its first and last sentence, even if it is a plan."""
    return [query for part in _parts(prompt) if not names_no_subject((query := Query.of(part)).text)]


def _parts(prompt: str) -> list[str]:
    """Return the prompt's text and, if it is long, its first and last sentence. Beside a paste, one is the request."""
    text = _CLIENT_MARKUP.sub(" ", strip_hidden(prompt)).strip()
    text = _TICKET_LINK.sub(r"#\1", text)  # The rest of such a link is the same in every one.
    if len(text) <= _LONGEST_QUERY:
        return [text]
    return [text, sentences.split(text[:200])[0], sentences.split(text[-200:])[-1]]
