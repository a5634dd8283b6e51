"""The hub: one LanceDB table for each machine, of numbered records.

A table's name is that of its writer, which starts with the format, and then its generation. Deleted rows would stay
in LanceDB's old files, so text is taken out by writing the next generation and dropping the last.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import lancedb
import pyarrow

from memshare.errors import MemshareError
from memshare.sync import table_folder
from memshare.sync.address import Address
from memshare.sync.records import FORMAT

_NAME = re.compile(r"(memshare(\d+)-[0-9a-f]+)-(\d+)")
_SCHEMA = pyarrow.schema([("seq", pyarrow.int64()), ("key", pyarrow.string()), ("body", pyarrow.large_string())])
_APPENDS_PER_COMPACTION = 50
_CAUSES = {
    "InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|AccessDenied|40[13] (?:Un|For)": "it refused the keys",
    "NoSuchBucket": "there is no such bucket",
    "redirect|301 Moved|AuthorizationHeaderMalformed": "the bucket is in another region than AWS_REGION",
    "status(?: code)?: (?:5\\d\\d|408|429)": "it is failing or busy just now",
    "error sending request|response body|onnection refused|timed out|dns error": "it cannot be reached",
    "ermission denied|Read-only": "permission was denied",
    "No space left": "it is full",
}


class Row(NamedTuple):
    seq: int
    key: str
    body: str


class Unreadable(MemshareError):
    """The hub can be reached, but one of its tables is incomplete or damaged."""


class Hub:
    def __init__(self, address: Address, drafts: Path) -> None:
        """Connect. `drafts` is a local folder for a folder hub to work in, which is deleted after each use."""
        self._uri, self._drafts = address.uri, drafts
        self._folder = None if address.is_s3 else Path(address.uri)
        # Writing would make the folder, in the place of a drive that is not mounted.
        if self._folder and not self._folder.is_dir():
            raise MemshareError(f"The hub {address.uri} is not there. Mount it, or give `memshare sync` another.")
        options = address.storage_options()
        with self._using():
            self._connection = lancedb.connect(drafts if self._folder else address.uri, storage_options=options)

    def generations(self) -> dict[str, list[int]]:
        """Return the generations of each writer's table, newest first."""
        by_writer = defaultdict(list)
        with self._using():
            names = table_folder.names_in(self._folder) if self._folder else list(self._connection.list_tables())
        for match in filter(None, map(_NAME.fullmatch, names)):
            if int(match[2]) > FORMAT:
                raise MemshareError(f"A newer memshare has written to the hub {self._uri}. Upgrade memshare.")
            by_writer[match[1]].append(int(match[3]))
        return {writer: sorted(numbers, reverse=True) for writer, numbers in by_writer.items()}

    def read(self, writer: str, generation: int, start: int) -> list[Row]:
        name = name_of(writer, generation)
        with self._using(name), self._reading(name):
            table = self._connection.open_table(name)
            found = table.search().where(f"seq >= {start}").limit(None).to_arrow()
        return sorted(map(Row, *(found[name].to_pylist() for name in Row._fields)))

    def append(self, writer: str, generation: int, rows: Sequence[Row]) -> None:
        name = name_of(writer, generation)
        with self._using(), self._writing(name):
            table = self._connection.open_table(name)
            table.add(_as_arrow(rows))
            if table.version % _APPENDS_PER_COMPACTION == 0:
                # By default each compaction's copy of the table would be kept for a week. Nobody else writes to it.
                table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)

    def create(self, writer: str, generation: int, rows: Sequence[Row]) -> None:
        name = name_of(writer, generation)
        with self._using(), self._writing(name):
            self._connection.create_table(name, _as_arrow(rows))

    def drop(self, writer: str, generation: int) -> None:
        name = name_of(writer, generation)
        with self._using():
            if self._folder:
                table_folder.remove(self._folder / f"{name}.lance")
            else:
                self._connection.drop_table(name, ignore_missing=True)

    def _reading(self, name: str) -> AbstractContextManager[None]:
        return table_folder.reading(self._folder / f"{name}.lance", self._drafts) if self._folder else nullcontext()

    def _writing(self, name: str) -> AbstractContextManager[None]:
        return table_folder.writing(self._folder / f"{name}.lance", self._drafts) if self._folder else nullcontext()

    @contextmanager
    def _using(self, table: str = "") -> Iterator[None]:
        """Turn LanceDB's errors into ours. Its own messages are pages long, and can hold a signed request."""
        try:
            yield
        except Exception as error:  # LanceDB raises whatever its Rust core met.
            cause = next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, str(error))), None)
            if table and not cause:
                raise Unreadable(f"{table} in the hub {self._uri} is not whole.") from None
            cause = cause or getattr(error, "strerror", None) or f"LanceDB failed with {type(error).__name__}"
            raise MemshareError(f"The hub {self._uri} cannot be used: {cause}.") from None


def name_of(writer: str, generation: int) -> str:
    return f"{writer}-{generation}"


def writer_name(machine: str, place: str = "") -> str:
    """Return a writer's name or, with no place, how the names of all that machine's writers start."""
    return f"memshare{FORMAT}-{machine}{place}"


def _as_arrow(rows: Sequence[Row]) -> pyarrow.Table:
    return pyarrow.Table.from_pylist([row._asdict() for row in rows], _SCHEMA)
