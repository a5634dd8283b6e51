import shutil

import pytest

from tests.conftest import require
from tests.support.openclaw import OpenClaw


@pytest.fixture
def claw(installed, shared):
    require(shutil.which("node"), "Node.js")
    return OpenClaw(installed)
