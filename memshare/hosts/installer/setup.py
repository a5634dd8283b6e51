"""One installation of an agent, and all that connecting it involves. Each host has a subclass."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import Home, hook_script
from memshare.hook import variables
from memshare.hosts import connections
from memshare.hosts.base import Host
from memshare.hosts.installer import hooks, steps
from memshare.hosts.installer.edits import Edit
from memshare.store import consents
from memshare.store.database import Database


class Setup(ABC):
    """The methods that yield do so line by line, for the user to read."""

    folder: Path  # Where the agent keeps its settings.

    def __init__(self, host: Host, home: Home, options: Mapping[str, Any] | None) -> None:
        """Stand for the installation that a command with these options names or, given None, for the connected one."""
        self.host, self.home = host, home
        recorded = connections.read(home, host.name).get("folder")
        self.folder = Path(recorded) if recorded and options is None else self.find()
        if recorded and files.real(recorded) != files.real(self.folder) and os.path.isdir(recorded):
            raise MemshareError(f"The {host.title} in {recorded} is connected. Run `{host.undo_command}` first.")

    @abstractmethod
    def find(self) -> Path:
        """Return the agent's folder, found as the agent would in this environment, or raise MemshareError."""

    @abstractmethod
    def edits(self) -> list[Edit]: ...

    @abstractmethod
    def prompt_command(self) -> str:
        """Return the shell command of the prompt hook, as it is installed."""

    def all_edits(self) -> list[Edit]:
        """Return the edits to take out, which include those made with other options."""
        return self.edits()

    def history(self) -> list[Path]:
        """Return the transcripts of past conversations."""
        return []

    def record(self, client: Client) -> Iterator[str]:
        """Note that the host is connected, once the edits are made."""
        connections.save(self.home, self.host.name, {"folder": str(self.folder)})
        yield from ()

    def withdraw(self, client: Client) -> Iterator[str]:
        """Undo `record`."""
        if self.host.is_connected(self.home):
            connections.drop(self.home, self.host.name)
            yield f"{self.host.title}'s conversations stay stored and are still recalled. No more of them are read."

    def advice(self, client: Client) -> Iterator[str]:
        """Say what the user still has to do or know, as the last step of connecting."""
        yield from ()

    def inspect(self, client: Client) -> str:
        """Check what is particular to the agent. Return what was found, or raise the fault with its fix."""
        return str(self.folder)

    def existing(self, folder: Path, variable: str) -> Path:
        """Return the folder if the agent can be set up in it. `variable` is the agent's own, which moves the folder."""
        files.require_utf8(folder)
        if not folder.is_dir():
            raise MemshareError(f"{self.host.title} was not found in {folder}. Run it once, or set {variable}.")
        return folder

    def connect(self, client: Client) -> Iterator[str]:
        plan = steps.Plan(self.edits())
        self.home.create()
        # A hook's command runs this script if Python cannot run ours.
        files.replace(self.home.fallback, hook_script().with_name(self.home.fallback.name).read_bytes())
        yield from plan.apply()
        yield from self.record(client)

    def disconnect(self, client: Client) -> Iterator[str]:
        ended = list(self.withdraw(client))  # First, so that a broken file of the agent's keeps nothing going.
        with suppress(MemshareError, sqlite3.DatabaseError):  # A damaged store must not stand in the way.
            if self.home.database.exists():
                consents.withdraw(Database(self.home), [self.host.name])
        removed = list(steps.Plan(self.all_edits(), is_removal=True).apply())
        yield from [*removed, *ended] or [f"{self.host.title} was not connected."]

    def checks(self, client: Client) -> Mapping[str, Callable[[], str]]:
        """Return `doctor`'s checks of a connected host, by name."""

        def check() -> str:
            self.require_sound(self.edits())
            if not variables.is_disabled(dict(os.environ)) and not hooks.is_answered(self.prompt_command(), os.environ):
                advice = f"If nothing above failed, run `{self.host.command}`, or see {self.home.log}."
                raise MemshareError(f"{self.host.title}'s prompt hook gets no answer. {advice}")
            return self.inspect(client)

        return {self.host.name: check}

    def require_working(self) -> None:
        """Raise if the edits could not be made, or if the agent will not run the hooks."""
        self.require_sound([edit for edit in self.edits() if edit.is_required])

    def require_sound(self, edits: Sequence[Edit]) -> None:
        if fault := steps.fault(edits):
            raise MemshareError(f"{fault} Run `{self.host.command}`.")


def found(host: Host, home: Home) -> Setup | None:
    """Return the host's installation, if this machine has one."""
    with suppress(MemshareError):
        return host.setup(home)
    return None


def left_behind(host: Host, home: Home) -> list[Edit]:
    """Return our entries in the settings of a host that is not connected, such as those it copied from another's."""
    with suppress(MemshareError, OSError):  # A file that is broken is none of our business then.
        return steps.present(host.setup(home).all_edits())
    return []
