import pytest

from tests.support.git import start


@pytest.fixture
def git(dev):
    return start(dev)
