import pytest

from tests.support.answers import answer
from tests.support.in_process import InProcess


@pytest.fixture
def mind(tmp_path, api):
    """The server's parts, with a mock of an OpenAI-compatible endpoint and a cap that is out of the way."""
    with InProcess(tmp_path) as mind:
        mind.configure(llm="openai", llm_url=f"{api.url}/v1", daily_calls=100, daily_chars=5_000_000)
        api.usual = answer()
        yield mind
