"""One of several computers that share a hub in a folder. Each has a checkout of the same repository, `shop`."""

import subprocess
import time
import uuid

import lancedb

from memshare.capture.archive import Archive
from memshare.sync import exports
from tests.support.in_process import InProcess

REMOTE = "github.com/acme/shop"


class Machine(InProcess):
    def __init__(self, root, hub, remote=f"https://{REMOTE}"):
        root.mkdir(exist_ok=True)
        super().__init__(root)
        self.hub, self.shop = hub, self.clone("shop", remote)

    def clone(self, name, remote):
        """Make a checkout, or give one another remote."""
        for arguments in (["init"], ["config", "remote.origin.url", remote]):
            subprocess.run(["git", *arguments], cwd=self.folder(name), check=True, capture_output=True)
        return self.folder(name)

    def export(self):
        path = self.root / f"{uuid.uuid4()}.jsonl"
        path.write_bytes(b"".join(self.writer.write(lambda: list(exports.lines(self.state.policy())))))
        return path

    def take(self, path):
        """Import it, and agree to what its forgets erase."""
        arguments = {"path": str(path), "folder": self.shop, "scope": None}
        return self.call("import_file", **arguments, shown=self.call("preview_import", **arguments)["id"])

    def said(self, session):
        """What is stored of a session, on one line."""
        entries = Archive(self.home, self.state.database).entries(session)
        return " ".join(" ".join(entry.text for entry in entries).split())

    def passage(self, text, project="shop"):
        """The id of one that holds the text. A search would pass over the words of a superseded memory."""
        found = self.state.index.catalog.containing(text)
        return next(row.id for row in found if not row.is_memory and row.project.endswith(project))

    def sync(self):
        return self.call("sync", uri=str(self.hub), variables={})

    def remember(self, text, project="shop", **options):
        return self.memories.find(self.call("remember", text=text, folder=self.folder(project), **options)["id"]).id

    def forget(self, *values, how="ids"):
        result = self.call("forget", how=how, values=list(values), preview=False)
        time.sleep(0.002)  # A transcript's times are cut to the millisecond.
        return result

    def edit(self, old, new, name="project/shop.md"):
        path = self.home.memories / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        self.writer.write(lambda: None)

    def active(self):
        return sorted(memory.text for memory in self.memories.select("status = 'active'"))

    def contents(self):
        """All that should be the same on each machine."""
        history = {event.id for event in self.memories.events("action != 'forgotten'")}
        return sorted(self.memories.select()), history

    def holds(self, text):
        return any(text.encode() in path.read_bytes() for path in self.home.root.rglob("*") if path.is_file())


def settle(*machines):
    """Sync until nobody has anything to send."""
    for _ in range(8):
        results = [machine.sync() for machine in machines]
        if not any(result["sent"] or any(result["received"].values()) for result in results):
            return
    raise AssertionError(f"The machines go on syncing: {results}")


def text_in(hub, names=None, **options):
    """Of every version of every table. The files themselves are compressed."""
    connection, bodies = lancedb.connect(str(hub), **options), []
    for table in map(connection.open_table, names or list(connection.list_tables())):
        for version in table.list_versions():
            table.checkout(version["version"])
            bodies += table.to_arrow()["body"].to_pylist()
    return "\n".join(bodies)
