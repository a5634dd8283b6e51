"""Tell whether a text names a file. Its terms cannot, since relay.go has the same ones as "go to the relay"."""

import posixpath
import re

FILE = re.compile(r"[\w./-]*\w\.[A-Za-z]\w{0,5}\b", re.ASCII)
_RELATIVE_START = re.compile(r"\.+/")


def by_form(word: str) -> str:
    """Return the path that a word looks like, or "". One with a slash and no extension is taken for a folder's."""
    if len(word.split()) != 1 or not word.strip("./"):
        return ""
    path = posixpath.normpath(word)
    return path if FILE.search(posixpath.basename(path)) else f"{path}/" if "/" in word else ""


def is_named(path: str, text: str) -> bool:
    """Return whether the text has the file's name, with no folders before it that the path contradicts.

    A folder's path ends in a slash. It is named only with a slash on either side, since a bare word may be anything.
    """
    whole = "/" + path.lower().strip("/")
    name = re.escape(whole.rpartition("/")[2])
    for found in re.finditer(rf"(?<![\w./-])((?:[\w./-]*/)?{name})(?![\w-]|\.\w)/?", text.lower(), re.ASCII):
        written = _RELATIVE_START.sub("", found[1])
        is_bare_folder = path.endswith("/") and "/" not in found[0]
        is_its_end = re.search(rf"(?<![\w.-]){re.escape(written.lstrip('/'))}$", whole, re.ASCII)
        if not is_bare_folder and (is_its_end or written.endswith(whole)):
            return True
    return False
