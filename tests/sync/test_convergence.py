"""Three machines with wrong clocks make seeded changes and sync in any order. Some syncs fail halfway."""

import random
import time
from contextlib import suppress
from unittest.mock import patch

import pytest
import time_machine

from memshare.errors import MemshareError
from memshare.sync.hub import Hub
from tests.support.machine import settle, text_in


class Day:
    def __init__(self, generator):
        self.generator, self.count = generator, 0
        self.acknowledged = {}  # Each wording, with the id of its memory.
        self.forgotten = set()
        self.replaced = set()

    def wording(self):
        self.count += 1
        return f"Depot{self.count}x ships{self.count}x crates{self.count}x."

    def remember(self, machine, _memory):
        text = self.wording()
        self.acknowledged[text] = machine.remember(text)

    def replace(self, machine, memory):
        text = self.wording()
        self.acknowledged[text] = machine.remember(text, replaces=memory.id)
        self.replaced |= {memory.id, self.acknowledged[text]}

    def edit(self, machine, memory):
        machine.edit(memory.text, text := self.wording())
        self.acknowledged[text] = memory.id

    def pin(self, machine, memory):
        machine.call("pin", id=memory.id, pinned=not memory.pinned)

    def forget(self, machine, memory):
        if memory.id not in self.replaced:  # Which older versions go with one depends on what each machine has seen.
            machine.forget(memory.id)
            self.forgotten.add(memory.id)

    def sync(self, machine, _memory):
        machine.sync()

    def lose_the_hub(self, machine, _memory):
        """The write arrives, and its answer does not."""
        name = self.generator.choice(["append", "create", "drop"])
        write = getattr(Hub, name)

        def unanswered(*arguments):
            write(*arguments)
            raise MemshareError("No answer.")

        with patch.object(Hub, name, unanswered), suppress(MemshareError):
            machine.sync()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_changes_and_syncs_converges_and_loses_nothing(machine, hub, seed):
    generator = random.Random(seed)
    day, errors = Day(generator), {machine(name): generator.choice([0, -90, 3600, -3e7, 3e7]) for name in "abc"}
    steps = [day.remember, day.replace, day.edit, day.edit, day.pin, day.forget, day.lose_the_hub, *[day.sync] * 4]
    for _ in range(50):
        each = generator.choice(list(errors))
        current = sorted(each.memories.select("status = 'active'"), key=lambda memory: memory.text)
        with time_machine.travel(time.time() + errors[each]):
            generator.choice(steps)(each, generator.choice(current)) if current else day.remember(each, None)
    settle(*errors)

    first, *others = errors
    assert all(other.contents() == first.contents() for other in others)
    kept = {text: id for text, id in day.acknowledged.items() if id not in day.forgotten}
    assert {e.changes["text"]: e.memory for e in first.memories.events() if "text" in e.changes} == kept
    for memory in first.memories.select():
        assert memory.status == "active" or memory.id in day.replaced
    in_hub = text_in(hub)
    assert {text for text in day.acknowledged if text in in_hub} == kept.keys()
