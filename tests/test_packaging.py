import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sandbox import CHECKOUT, Sandbox

FACT = "The staging database listens on port 5544."


def pip(python, *arguments):
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_does_the_main_job(model, tmp_path, source):
    environment = tmp_path / "my env"
    python = environment / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    if source == "wheel":
        pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
    pip(python, "install", "--no-deps", next(tmp_path.glob("*.whl"), f"git+file://{CHECKOUT}"))
    [packages] = environment.glob("lib/*/site-packages")
    assert [path.name for path in packages.iterdir() if path.suffix != ".dist-info"] == ["memshare"]
    # The dependencies are borrowed. A borrowed folder's own .pth files are not read, so the checkout stays out.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    (packages / "dependencies.pth").write_text("\n".join(libraries))

    with Sandbox(executable=environment / "bin" / "memshare") as box:
        box.run("install-hooks")
        assert str(Path(packages, "memshare", "hooks")) in box.command("Stop")
        project = box.project()
        box.converse(project, FACT)
        assert FACT in box.recall(project, "which port does the staging database use?")
        box.run("doctor")
        box.converse(project, "From now on run the linter before a commit.")
        assert box.report("distill")["added"] == 1
        assert "$ARGUMENTS" in (box.settings.parent / "commands" / "remember.md").read_text()
