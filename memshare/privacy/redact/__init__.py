"""Mask secrets in text before it is written anywhere.

Five modules each find spans to mask:

- `tokens`, by a string's own shape, with the help of `vendors`;
- `pairs`, by the name before a value, which `links` joins to it;
- `tables`, by the heading of a column;
- `commands`, by a value's place in a URL, a command line or a call;
- `passwords`, by a password-like word on a line about logging in.

`labels` judges a name, and `values` a value. The vaguer the name or its link, the more telling the value must be.

Time is linear in the length of the text. A pattern that scans all of it does bounded work at each character, or passes
over each run of characters once. Any other pattern sees only a slice of bounded length.
"""

import re

from memshare.privacy.redact.values import MASK, true_end

__all__ = ["MASK", "redact"]

_MOST_PASSES = 4
# What a container's log, a diff, a quotation or a listing puts before each line.
_LINE_PREFIX = re.compile(r"^(?:[\w.-]{1,40}[._-]\d{1,2} {1,20}\| |\+|-(?=  )|> | {0,8}\d{1,6}→)", re.MULTILINE)


def redact(text: str) -> str:
    """Replace each secret in the text with MASK. Masked text passes unchanged."""
    text = text.encode(errors="replace").decode()  # A lone surrogate cannot be stored.
    # Masking a long secret can bring another within reach of its label.
    for _ in range(_MOST_PASSES):
        masked = _mask_once(text)
        if masked == text:
            break
        text = masked
    return text


def _mask_once(text: str) -> str:
    # Their patterns take time to compile, and most commands mask nothing.
    from memshare.privacy.redact import commands, pairs, passwords, tables, tokens

    # Spaces in place of the prefixes, so that positions agree with the text.
    plain = _LINE_PREFIX.sub(lambda prefix: " " * len(prefix[0]), text)
    spans = [span for finder in (tokens, pairs, tables, commands, passwords) for span in finder.find(plain)]
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        if end > done:
            done = true_end(text, (start, end))
    return "".join([*pieces, text[done:]])
