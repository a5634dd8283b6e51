"""Turn a prompt into the queries to search for."""

import re
from dataclasses import dataclass

from memshare.capture import roles
from memshare.display import two_ends
from memshare.privacy.clean import strip_hidden
from memshare.text.steering import only_steers
from memshare.text.terms import simplified, terms

_LONGEST_QUERY = 600
_CLIENT_MARKUP = re.compile(r"</?pasted_content[^>]{0,40}>|\[Image #\d+\]|^\s*/[\w:-]+(?=\s|$)")
_TICKET_LINK = re.compile(r"https?://\S{1,200}/(?:issues|pull|merge_requests)/(\d+)\S*")
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.?!:])\s|(?<=[。？！：])")
# "Review the changes in this branch" is like a hundred old requests, and about none of them. The briefing is for it.
_CHORES = frozenset(
    terms(
        """review branch diff conflict rebase main master onto comment address pull request current state latest local
        uncommitted staged description short give resolve update again quick thorough sure feedback new meaningful"""
    )
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did(?:n['’]?t)? (?:we|i)|(?:why|when|how|what) (?:did|had) you|(?:have"
    r"|had)(?:n['’]?t)? we (?:ever |already )?\w+(?:ed|en)"
    r"|why (?:do|don['’]t|are|were) we|we (?:decided|discussed|talked about|chose|agreed|settled)"
    r"|last (?:time|week|month|session)|(?:earlier|previous) (?:session|conversation)|the other day|remind me"
    r"|do you (?:remember|recall)|what was (?:the|that|our))\b|之前|上次|当时|以前|来着|记得",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Query":
        text = two_ends(text.strip(), _LONGEST_QUERY // 2, "\n")
        return cls(text, tuple(dict.fromkeys(terms(text))))


def asks_about_past(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_QUERY and bool(_ABOUT_THE_PAST.search(simplified(prompt)))


def queries(prompt: str) -> list[Query]:
    """Return the queries for a prompt, or none if it names no subject."""
    parts = _parts(prompt)
    # A plan or a report brings its own context, and only a question beside it can need more.
    if roles.is_document(parts[0]):
        parts = [part for part in parts[1:] if part.endswith(("?", "？"))]
    return [query for part in parts if _names_a_subject(query := Query.of(part))]


def of_each_part(prompt: str) -> list[Query]:
    """Return every query that a prompt with these two ends could have, whatever is between them."""
    return [query for part in _parts(prompt) if _names_a_subject(query := Query.of(part))]


def _parts(prompt: str) -> list[str]:
    """Return the prompt's text and, if it is long, its first and last sentence. Beside a paste, one is the request."""
    text = _CLIENT_MARKUP.sub(" ", strip_hidden(prompt)).strip()
    text = _TICKET_LINK.sub(r"#\1", text)  # The rest of such a link is the same in every one.
    if len(text) <= _LONGEST_QUERY:
        return [text]
    return [text, _SENTENCE_BREAK.split(text[:200])[0], _SENTENCE_BREAK.split(text[-200:].rstrip("。？！"))[-1]]


def _names_a_subject(query: Query) -> bool:
    return bool(re.search(r"#\d", query.text)) or not only_steers(query.text, besides=_CHORES)
