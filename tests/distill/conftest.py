import json

import pytest

from tests.support.answers import answer


@pytest.fixture
def local(installed, api):
    """An installation that distils with an OpenAI-compatible endpoint."""
    installed.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
    api.usual = answer()
    return installed


@pytest.fixture
def log_in(claude, api):
    """Give an installation the real client, with a dummy key and the mock API in the user's settings."""

    def log_in(box, llm="claude", key="sk-ant-dummy"):
        box.env |= {"MEMSHARE_LLM": llm, "PATH": f"{claude.parent}:/usr/bin:/bin"}
        variables = {"ANTHROPIC_BASE_URL": api.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        variables |= {"ANTHROPIC_API_KEY": key} if key else {}
        box.settings.write_text(json.dumps({**json.loads(box.settings.read_text()), "env": variables}))
        return box

    api.usual = answer()
    return log_in
