"""What a sync costs as the memory grows, between two installations and a real S3 server on this machine."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from memshare.recall import model
from tests.support.s3 import S3
from tests.support.sandbox import Sandbox

_REPEATS = 5


def run(sizes: tuple[int, ...] = (1000, 10_000)) -> None:
    """There is no embedding model, whose cost for each new memory is the same as anywhere else."""
    for size in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            S3(Path(folder)) as s3,
            Sandbox(MEMSHARE_MODEL="none") as one,
            Sandbox(MEMSHARE_MODEL="none") as other,
        ):
            pair = _Pair(s3, one, other)
            print(f"{size} memories, the first sync: {pair.describe(size, 1)}")
            for changes in (0, 10, 100):
                print(f"{size} memories, {changes} new: {pair.describe(changes, _REPEATS)}")


class _Pair:
    def __init__(self, s3: S3, one: Sandbox, other: Sandbox) -> None:
        self._s3, self._boxes, self._generator = s3, (one, other), random.Random(1)
        self._words = Path(model.__file__).with_name("everyday.txt").read_text().split()
        self._project = one.project("shop", "https://github.com/acme/shop")
        for box in self._boxes:
            box.run("sync", "s3://hub/benchmark", **s3.variables)

    def describe(self, changes: int, repeats: int) -> str:
        sending, receiving, written = map(statistics.median, zip(*map(self._round, [changes] * repeats), strict=True))
        return f"send {sending * 1000:.0f} ms, receive {receiving * 1000:.0f} ms, {written / 1000:.1f} KB to the hub"

    def _round(self, changes: int) -> tuple[float, float, int]:
        one = self._boxes[0]
        notes = "".join(f"- {' '.join(self._generator.sample(self._words, 14))}\n" for _ in range(changes))
        if notes:
            (one.root / "notes.md").write_text(notes)
            one.run("import", one.root / "notes.md", "--yes", cwd=self._project)
        before, seconds = self._s3.size("s3://hub"), []
        for box in self._boxes:
            started = time.perf_counter()
            result = box.report("sync")
            seconds.append(time.perf_counter() - started)
        assert result["received"]["memories"] == changes
        return *seconds, self._s3.size("s3://hub") - before
