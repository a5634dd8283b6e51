import pytest


@pytest.fixture
def samples(shared):
    """Recordings of the real OpenClaw and the real memory-lancedb-pro."""
    return shared / "openclaw" / "samples"


@pytest.fixture(params=["built", pytest.param("recorded", marks=pytest.mark.shared)])
def with_either_table(request, claw, api):
    """OpenClaw with memory-lancedb-pro and three rows, once as the tests build it and once as the plugin left it."""
    if request.param == "recorded":
        claw.use_recorded_table(api, request.getfixturevalue("samples"))
    else:
        claw.use_table(api)
    return claw
