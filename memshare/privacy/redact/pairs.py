"""Find secrets by the name that goes with them, in settings, code, headers and sentences."""

import re
import string
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from memshare.privacy.redact import labels, links, values
from memshare.privacy.redact.labels import Kind
from memshare.privacy.redact.values import Shape, Span, Value

_REACH = 160  # How far from its name a value may start.
_MOST_LEADS = 3

_STEM = re.compile(labels.STEMS.encode())
_NAME_IN_OTHER_SCRIPT = re.compile(labels.NAMES_IN_OTHER_SCRIPTS)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-ñ"
_LAST_WORD = re.compile(r"\b[A-Za-z]+ \Z", re.ASCII)
_BEFORE_VALUE_FIELD = re.compile(r"""(?i)(?:name|key|variable|set|id)["']?[ :=>]+["'/\w]*$""")
# A name that no sentence would use, so that the next word is its value: ENV DB_PASSWORD x, requirepass x
_DIRECTIVE = re.compile(r"\w+_\w+|[A-Z]{5,}|requirepass|masterauth|[\w-]*psk|bindpw|rootpw|[^ -~]+")

_SENTENCE_END = re.compile(r"\n|[.;] |[。；]")
_CLAUSE_END = re.compile(
    r"""[ \t]*(?:$|[\r\n\\,.;!?)\]}<|#"'`，。；！）、了吧啊(—–]|//|- |\w+[:=]|(?:and|but|if|so|for|on|now|until)\b)"""
)
_PASSPHRASE = re.compile(r"[a-z]+(?: [a-z]+){3,23}")
# With one of these characters, what follows 密码是 says something about the password and does not give it.
_CHINESE_TALK = "密是错錯不否什啥多对對正空必从從用在由通加明存可一怎如哪被没沒有随隨默預了的个個吗嗎你我这這那需要至最"
_CHINESE_PASSWORD = re.compile(
    rf"(?:密[码碼]|口令)[是：]\s*((?:(?![{_CHINESE_TALK}])[\u4e00-\u9fff]){{2,8}}[!-~]*)(?![\u4e00-\u9fff])"
)
# use x as the password
_NAMED_AFTERWARDS = re.compile(
    r" (?:as|is|for) (?:the|your|my|our) ((?:\w{1,20} ){0,2}?(?:password|token|key|secret))\b"
    r"(?! (?!for|to|on|and|if|when)[a-z])"
)


class _Name(NamedTuple):
    text: str
    before: str  # A little of the text before it.
    end: int
    kind: Kind


def find(text: str) -> Iterator[Span]:
    """Yield the spans of secrets that have a name."""
    done = 0
    for start, end in _possible_names(text):
        if start >= done and (name := _read_name(text, start, end)) and (span := _secret_after(text, name)):
            done = span[1]
            yield span
    if not text.isascii():
        yield from (match.span(1) for match in _CHINESE_PASSWORD.finditer(text))
    for match in _NAMED_AFTERWARDS.finditer(text):
        last_word = text[max(0, match.start() - _REACH) : match.start()].rpartition(" ")[2].rpartition("\n")[2]
        kind, value = labels.kind(match[1]), values.read(text, match.start() - len(last_word))
        if kind and value and _is_enough(value, kind, kind.nearby):
            yield value.span


def _possible_names(text: str) -> list[Span]:
    """Find the words that hold a stem such as "pass" or "key"."""
    spans = []
    # One byte for each character, so that positions agree. This is several times as fast as ignoring case.
    lowered, end = text.encode("ascii", "replace").lower(), 0
    while stem := _STEM.search(lowered, end):
        start = stem.start() - _name_length(text[max(end, stem.start() - 60) : stem.start()][::-1])
        end = stem.end() + _name_length(text[stem.end() : stem.end() + 60])
        spans.append((start, end))
    if not text.isascii():
        spans += [name.span() for name in _NAME_IN_OTHER_SCRIPT.finditer(text)]
    return sorted(spans)


def _name_length(text: str) -> int:
    """Count the characters at the start of the text that a name may hold."""
    return len(text) - len(text.lstrip(_NAME_CHARACTERS))


def _read_name(text: str, start: int, end: int) -> _Name | None:
    """Return the word at this place if it names a secret."""
    word, before = text[start:end].rstrip("."), text[max(0, start - 30) : start]
    # In a sentence, the word before may be part of the name: "API key", "cache key".
    previous = _LAST_WORD.search(before) if word.isalpha() and word.isascii() else None
    kind = labels.kind(previous[0] + word if previous else word)
    if kind is None or _is_everyday_pass(word, before, text[end : end + 4]):
        return None
    return _Name(word, before, start + len(word), kind)


def _is_everyday_pass(word: str, before: str, after: str) -> bool:
    """Is it "pass" as in "tests pass", "two-pass" or "PASS: TestX", and not short for "password"?"""
    if not re.fullmatch(r"(?:\w+-)*[Pp]ass|PASS", word) or re.search(r"(?i)\b(?:user|login|admin|root).*$", before):
        return False
    is_key = word != "PASS" and not re.search(r"[A-Za-z] $", before) and re.match(r"""["']?\]? ?:""", after)
    return not (is_key or re.match(r"""["']?\]? ?=""", after))


def _secret_after(text: str, name: _Name) -> Span | None:
    """Try each way in which a value can follow a name, from the surest to the least sure."""
    kind = name.kind

    def after(link: re.Pattern[str]) -> Value | None:
        match = link.match(text, name.end, name.end + _REACH)
        return values.read(text, match.end()) if match else None

    if (value := after(links.ASSIGNMENT)) and value.text not in ("", ">-", "("):  # These open a further line.
        is_variable = name.text.isupper() or name.text.startswith("-")
        if value.is_string or (is_variable and text[name.end : value.span[0]] in ("=", ":-")):
            return value.span if _is_literal_secret(name, value) else None
        return _stated_secret(text, value, kind)
    if (value := after(links.ELEMENT)) and _is_literal_secret(name, value):
        return value.span
    is_heading = _BEFORE_VALUE_FIELD.search(name.before) or text.startswith((":\n", ":\r\n"), name.end)
    if is_heading and (value := after(links.VALUE_FIELD)):
        return value.span if _is_enough(value, kind, kind.stated) else None
    if (value := after(links.ARGUMENT)) and _is_enough(value, kind, kind.stated) and _ends_call(text, value):
        return value.span
    if (value := after(links.NEXT_LINE)) and _stands_alone(text, value):
        least = kind.stated if value.is_string else max(kind.stated, Shape.ODD)
        return value.span if _is_enough(value, kind, least) else None
    if (value := after(links.SENTENCE)) and (span := _stated_secret(text, value, kind)):
        return span
    if (value := after(links.SPACE)) and _is_secret_after_space(text, name, value):
        return value.span
    return _secret_nearby(text, name.end, kind)


def _is_secret_after_space(text: str, name: _Name, value: Value) -> bool:
    """Judge a value that only a space parts from its name, which in a sentence is just the next word."""
    kind = name.kind
    if name.text.startswith("-") or name.text.lower() == "bearer" or value.is_string:
        return _is_enough(value, kind, kind.stated)
    if kind is labels.QUALIFIED or not _is_whole(text, value) or not _stands_alone(text, value):
        return False
    is_directive = _DIRECTIVE.fullmatch(name.text)
    is_column = re.search(r"  |[\t|│]", text[name.end : value.span[0]])
    return _is_enough(value, kind, kind.stated if is_directive or is_column else kind.nearby or Shape.RANDOM)


def _is_enough(value: Value, kind: Kind, least: Shape | None) -> bool:
    return kind.admits(value.text, least, may_be_code=not value.is_string)


def _is_literal_secret(name: _Name, value: Value) -> bool:
    """Judge a value that cannot be code. It may still be a name: TOKEN = "token", password: "DB_PASSWORD"."""
    repeats_name = set(values.words(value.text)) <= set(values.words(name.text))
    is_name = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|Passwor[dt]", value.text)
    return not (repeats_name or is_name) and name.kind.admits(value.text, name.kind.literal, may_be_code=False)


def _stated_secret(text: str, value: Value, kind: Kind) -> Span | None:
    """Judge what follows "password:" or "the password is", where a sentence may also go on."""
    start = value.span[0]
    phrase = _PASSPHRASE.match(text, start, start + _REACH) if kind is labels.PASSWORD else None
    if phrase and values.is_passphrase(phrase[0]):
        return phrase.span()
    least = kind.stated if _is_whole(text, value) else max(kind.stated, Shape.ODD)
    return value.span if _is_enough(value, kind, least) else None


def _secret_nearby(text: str, start: int, kind: Kind) -> Span | None:
    """Look further along the sentence, for a value that is telling by itself."""
    sentence = _SENTENCE_END.split(text[start : start + _REACH // 2], maxsplit=1)[0]
    for lead in islice(links.LEAD.finditer(sentence), _MOST_LEADS):
        value = values.read(text, start + lead.end())
        if value and _is_enough(value, kind, kind.nearby) and _is_whole(text, value):
            is_code_or_link = re.search(r"^\W|[=/(\[]", value.text) and not values.is_random(value.text)
            return None if is_code_or_link or labels.names_an_id(sentence[: lead.end()]) else value.span
    return None


def _is_whole(text: str, value: Value) -> bool:
    """Is it a value by itself, and not the first word of several?"""
    end = value.span[1]
    return bool(value.quote or not value.text.isalpha() or _CLAUSE_END.match(text, end, end + _REACH))


def _stands_alone(text: str, value: Value) -> bool:
    """Is it a value, and not the next name?"""
    end = value.span[1]
    return "=" not in value.text.rstrip("=") and not re.match(r"""["']? ?[:=]""", text[end : end + 3])


def _ends_call(text: str, value: Value) -> bool:
    """Is it the last argument, and not one more item of a list?"""
    end = value.span[1]
    return text[end + 1 : end + 2] in (")", "}") or values.shape(value.text) >= Shape.ODD
