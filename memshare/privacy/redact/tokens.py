"""Find secrets that need no name: private keys, vendors' tokens, and strings that look generated."""

import re
from collections.abc import Iterator

from memshare.privacy.redact import labels, values, vendors
from memshare.privacy.redact.values import Span

_WORD = re.compile(r"(?<![\w+/-])[\w+/-](?:[\w+/-]|[.~](?=[\w+/-])){15,}+={0,2}", re.ASCII)
_OBJECT_ID = re.compile(
    r"(?:msg|toolu|srvtoolu|call|req|resp|run|asst|thread|file|chatcmpl|org|user|usr|cus|pi|pm|ch|in|sub|evt|price|prod"
    r"|acct|txn|cs|pk|dpl|prj|sha\d+|session)[_-]|AAAA|Qm|0x"
)
_PATH = re.compile(r"(?:^|/)[a-z._-]{3,}/|\.[a-z]{2,4}$|^//")
# Anyone who has such an address may use it.
_SECRET_ADDRESS = re.compile(r"//.*(?:hook|/bot|token|secret|reset|infura|alchemy).*?/([\w-]{20,})/?$")

_EDGE = re.compile(r"-----(?:BEGIN|END) ([A-Z0-9 ]{1,40})-----")
# One more line of a key, behind whatever a log, a diff or a string literal puts before it.
_KEY_LINE = re.compile(
    r"(?:\s|\\[rn]){0,80}[A-Za-z\d+/]{16,}=*"
    r"|(?:.{0,4}\n){0,2}.{0,100}?(?:[A-Za-z\d+/]{40,}=*|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80})"
)
_KEY_END = re.compile(r"(?:.*\n){0,3}?.*?-----END [A-Z0-9 ]+-----")


def find(text: str) -> Iterator[Span]:
    """Yield the spans of secrets that can be recognised by their shape."""
    yield from vendors.find(text)
    done = 0
    while edge := _EDGE.search(text, done):
        yield from _in_words(text, done, edge.start())
        done = edge.end()
        if "BEGIN" in edge[0]:
            done = _end_of_block(text, done)
        if "PRIVATE" in edge[1] and done > edge.end():
            yield edge.start(), done
    yield from _in_words(text, done, len(text))


def _end_of_block(text: str, start: int) -> int:
    """Follow a key or certificate line by line, since it may have been pasted without its end."""
    position = start
    while (line := _KEY_LINE.match(text, position)) and "-----" not in line[0]:
        position = line.end()
    end = _KEY_END.match(text, position, position + 300) if position > start else None
    return end.end() if end else position


def _in_words(text: str, start: int, end: int) -> Iterator[Span]:
    for word in _WORD.finditer(text, start, end):
        head = word[0][: values.LONGEST_JUDGED]
        if address := _SECRET_ADDRESS.match(head):
            if values.is_random(address[1]):
                yield word.start() + address.start(1), word.end()
        elif _is_generated(head, text[max(0, word.start() - 40) : word.start()]):
            yield word.span()
        elif (offset := vendors.start_of_common(head)) is not None:
            yield word.start() + offset, word.end()


def _is_generated(word: str, before: str) -> bool:
    """Does it look like a generated key, with nothing to say that it is an id, a hash, a file or data?"""
    runs = re.findall(r"[A-Za-z\d+/]{20,}|(?=[\w-]{32})[\w-]*?[A-Za-z\d]{12}[\w-]*", word)
    if not any(run not in (run.lower(), run.upper()) and values.is_random(run, hex_counts=False) for run in runs):
        return False
    return not (labels.names_an_id(before.rpartition("\n")[2]) or _OBJECT_ID.match(word) or _PATH.search(word))
