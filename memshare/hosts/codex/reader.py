"""Follow Codex's rollouts in the server: those that a hook or a command has named, while Codex is connected."""

from pathlib import Path

from memshare import files
from memshare.hosts.codex import rollout
from memshare.hosts.following import LineFollower
from memshare.hosts.transcripts import Parser
from memshare.store import consents, cursors
from memshare.store.cursors import FileCursor


class RolloutReader(LineFollower):
    def read_batch(self, path: Path) -> list[Path]:
        """Read a thread's rollouts in their order, since a later one takes back turns of those before it."""
        earlier = [] if path in self._open else rollout.earlier_ones(path)
        return super().read_batch(self._first_unread(earlier) or path)

    def _parser(self, path: Path) -> Parser:
        return rollout.RolloutParser(path)

    def _session_of(self, path: Path) -> str:
        return rollout.thread_id(path)

    def _known(self) -> list[Path]:
        """Add the rollouts that were archived before they had been read to the end."""
        for path in cursors.registered(self._database) if self._host.is_connected(self._storage.home) else ():
            if self._owns(path) and len(path.parents) > 4 and not path.exists():
                self._follow_move(path, path.parents[4] / "archived_sessions" / path.name)
        return super()._known()

    def _follow_move(self, old: Path, new: Path) -> None:
        cursor, version = cursors.get(self._database, FileCursor, str(old)), files.version(new)
        if cursor and version and version[1] != cursor.size and not cursors.get(self._database, FileCursor, str(new)):
            if (variables := consents.command_variables(self._database, str(old))) is not None:
                consents.save_command_variables(self._database, [str(new)], variables)
            cursors.register(self._database, [new])
