from contextlib import ExitStack

import pytest

from tests.support.machine import Machine


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "hub").mkdir()
    return tmp_path / "hub"


@pytest.fixture
def machine(tmp_path, hub):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Machine(tmp_path / name, hub))


@pytest.fixture
def laptop(machine):
    return machine("laptop")


@pytest.fixture
def desktop(machine):
    return machine("desktop")
