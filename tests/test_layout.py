"""The rules of docs/architecture.md that the import contract cannot state."""

import re

import pytest

from tests.support.sandbox import CHECKOUT

PACKAGE = CHECKOUT / "memshare"
# These name a host in a stored format, a setting or a credit.
NAMING_A_HOST = """capture/session_files.py privacy/session_variables.py dream/promotion.py home.py settings.py
    sync/records.py store/cursors.py store/migrations/ store/memories.py""".split()
# These concern Claude as the language model.
CALLING_CLAUDE = """cli/agreements.py hook/variables.py llm/ privacy/accounts.py
    store/database.py""".split()


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        (r"(?i)(?<!llm import )claude|codex|copilot|openclaw|opencode", ["hosts/", *NAMING_A_HOST, *CALLING_CLAUDE]),
        (r"hosts\.(?:claude_code|codex|copilot|openclaw|opencode)", ["hosts/"]),
        (
            r"\b(?:SELECT|INSERT|UPDATE|DELETE FROM|PRAGMA) ",
            ["store/", "index/", "hosts/openclaw/stores.py", "hosts/opencode/store.py"],
        ),
        (r"sys\.platform|\b(?:fcntl|resource|ctypes|AF_UNIX|posix_spawn|killpg)\b", ["system/", "hook/"]),
    ],
    ids=["hosts", "their folders", "sql", "platforms"],
)
def test_each_concern_stays_in_its_package(pattern, places):
    holding = {str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text())}
    assert holding
    assert [name for name in holding if not name.startswith(tuple(places))] == []
