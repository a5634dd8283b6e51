import pytest

from tests.support.answers import answer


@pytest.fixture
def local(installed, api):
    """An installation that distils with an OpenAI-compatible endpoint."""
    installed.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
    api.usual = answer()
    return installed
