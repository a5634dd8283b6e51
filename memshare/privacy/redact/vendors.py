"""Recognise vendors' tokens by their shape, with the rules that Kingfisher ships.

Only its offline scanner is used. Its validator, which would send a token to the vendor, never is.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from memshare.home import cache_folder
from memshare.privacy.redact import values

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Kingfisher wants the exact length and checksum. These common ones are masked even when cut short or mistyped.
_COMMON = re.compile(
    r"""(?<![A-Za-z\d])(?:
    sk-(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{8} | sk-(?:\w{1,8}-)?[A-Za-z\d]{16}
    | (?:[rs]k_(?:live|test)|whsec|github_pat|gh[pousr]|hf|npm|gsk|jina)_[A-Za-z\d]{16}
    | (?:xapp-\d|xox[a-z]-\d|glpat-|GOCSPX-|ya29\.|AIza)[\w-]{12} | A[KS]IA[A-Z\d]{16} | eyJ[\w-]{8,}\.eyJ
    | [\da-f]{32}(?:\.[A-Za-z\d]{16}|-us\d) | (?:SK|key-)[\da-f]{32}$
    )""",
    re.VERBOSE,
)
_HASH_OR_PATH = re.compile(r"[\da-f.-]+$|.*/[a-z._-]{3,}(?:/|$)|.*\.[a-z]{2,5}$")


def find_token(word: str) -> int | None:
    """Return where in a word a vendor's token starts."""
    if "xxxx" in word.lower():
        return None
    if common := _COMMON.search(word):
        return common.start()
    # The rules take time to load and memory to keep, and most conversations never need them.
    if len(word) < 24 or _HASH_OR_PATH.match(word) or not values.is_random(word):
        return None
    return min((hit.location["start_offset"] for hit in _scanner().scan(word) if hit.visible), default=None)


@cache
def _scanner() -> "Scanner":
    """Load the rules. Compiling them takes seconds, so the result is kept on disk."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=cache_folder() / "secret-rules"), base64=False)
