"""All of tests/faults, against the wheel in an empty environment with the newest dependencies."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.sandbox import CACHE, CHECKOUT


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT], check=True)
        [wheel] = folder.glob("*.whl")
        subprocess.run([CHECKOUT / "install" / "make-environment", folder / "venv", f"{wheel}[dev]"], check=True)
        # The tests can be imported and the checkout's package cannot. Downloads are shared, and prepared models not.
        (folder / "tests").symlink_to(CHECKOUT / "tests")
        for downloads in ("client", "huggingface"):
            (folder / downloads).symlink_to(CACHE / downloads)
        pytest = [folder / "venv" / "bin" / "pytest", "-v", "-m", "", "-o", f"pythonpath={folder}", "tests/faults"]
        subprocess.run(pytest, cwd=CHECKOUT, env={**os.environ, "MEMSHARE_TEST_CACHE": name, "CI": "1"}, check=True)
