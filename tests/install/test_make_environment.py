"""install/make-environment, with the real pip and a folder of tiny wheels in place of any registry."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.sandbox import CHECKOUT


def put_wheel(folder, name, version, requires=None):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"print({version!r})")
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", metadata + (f"Requires-Dist: {requires}\n" if requires else ""))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def environment(tmp_path):
    return tmp_path / "my env"


@pytest.fixture
def make(tmp_path, environment, put_program):
    """Run the script on a machine whose `python3` is not supported, and that has no other unless a test adds it."""
    programs = put_program("python3", "exit 1")
    for name in ("grep", "head", "ls", "mkdir", "rm", "tail"):
        (programs / name).symlink_to(shutil.which(name))
    put_program("uname", '[ "$1" = -s ] && echo Linux || echo x86_64')
    variables = {"PATH": str(programs), "HOME": str(tmp_path), "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}

    def make(package, *options):
        command = [CHECKOUT / "install" / "make-environment", *options, environment, package]
        return subprocess.run(
            command, env={**variables, "PIP_FIND_LINKS": str(tmp_path)}, capture_output=True, text=True
        )

    return make


@pytest.mark.slow
def test_a_supported_python_and_the_cpu_build_are_picked_and_a_failed_upgrade_keeps_them(
    make, environment, put_program, tmp_path
):
    put_program("python3.12", f'exec "{sys.executable}" "$@"')
    put_wheel(tmp_path, "torch", "2.1")
    put_wheel(tmp_path, "torch", "2.0+cpu")
    put_wheel(tmp_path, "app", "1", requires="torch")
    (environment / "bin").mkdir(parents=True)  # What is left when an environment's Python has been uninstalled.
    (environment / "bin" / "python").symlink_to("/gone/python")
    (environment / "pyvenv.cfg").touch()

    done = make("app")
    assert done.returncode == 0, done.stderr
    assert "Successfully installed app-1" in done.stdout
    assert "6.4 GB" not in done.stdout
    failed = make("missing", "--log", log := tmp_path / "logs" / "install.log")
    assert (failed.returncode, failed.stdout.count("\n"), "Looking in" in log.read_text()) == (1, 2, True)
    assert failed.stderr.endswith(f"for missing\npip could not install memshare. All the output is in {log}.\n")
    assert subprocess.check_output([environment / "bin" / "python", "-m", "torch"]) == b"2.0+cpu\n"


@pytest.mark.slow
def test_the_size_is_said_before_falling_back_and_a_failed_environment_is_removed(make, environment, put_program):
    put_program("python3.12", f'exec "{sys.executable}" "$@"')
    done = make("missing")
    assert "6.4 GB" in done.stdout.partition("Looking in")[0]
    assert (done.returncode, "No matching distribution" in done.stderr, environment.exists()) == (1, True, False)


def test_without_a_supported_python_it_says_which_are(make, environment):
    done = make("app")
    assert (done.returncode, "Python 3.11 to 3.14" in done.stderr, environment.exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"uname": "Darwin", "sysctl": "0"}, "Intel"),
        ({"uname": "Darwin", "sysctl": "1", "sw_vers": "12.7.4"}, "macOS 13 or newer"),
        ({"uname": "Darwin", "sysctl": "1", "sw_vers": "13.6"}, "Python 3.11 to 3.13"),
        ({"uname": "Darwin", "sysctl": "1", "sw_vers": "26.0"}, "Python 3.11 to 3.14"),
        ({"ldd": "musl libc (x86_64)"}, "musl"),
        ({"ldd": "ldd (GNU libc) 2.17"}, "this is 2.17"),
        ({"ldd": "ldd (Ubuntu GLIBC 2.27-3ubuntu1) 2.27"}, "glibc 2.28 or newer"),
        ({"ldd": "ldd (GNU libc) 2.28"}, "Python 3.11 to 3.14"),
        ({"uname": "MINGW64_NT-10.0"}, "WSL"),
    ],
)
def test_a_machine_without_wheels_is_refused_first(make, environment, put_program, answers, cause):
    for program, answer in answers.items():
        put_program(program, f"echo '{answer}'")
    done = make("app")
    assert (done.returncode, cause in done.stderr, environment.exists()) == (1, True, False)


def test_a_folder_of_other_files_is_left_alone(make, environment):
    environment.mkdir()
    (environment / "notes.txt").touch()
    assert "no virtual environment" in make("app").stderr
    assert os.listdir(environment) == ["notes.txt"]
