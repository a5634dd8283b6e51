"""Say and remember things that each have a word of their own, and check at the end that each is there once."""

import itertools
import re
from collections import Counter

from memshare.capture import session_files
from memshare.home import Home
from memshare.index.catalog import Catalog
from tests.drills import agents

_WORD = re.compile(r"\bq[a-j]+q\b")


class Tally:
    def __init__(self, box, project):
        self.box, self.project = box, project
        self.said, self.remembered = set(), set()
        self._numbers = itertools.count()
        self._agents = itertools.cycle(agents.SESSIONS)

    def new_session(self):
        """Start a session, in each agent by turns."""
        return next(self._agents)(self.box, self.project)

    def word(self):
        return "q" + "".join("abcdefghij"[int(digit)] for digit in str(next(self._numbers))) + "q"

    def say(self, *templates, session=None):
        """Write the turns and fire Stop. Return their words."""
        words = [self.word() for _ in templates]
        session = session or self.new_session()
        session.write(*map(str.format, templates, words))
        session.hook("Stop")
        self.said.update(words)
        return words

    def check_turns(self):
        self.box.settle()
        home = Home(self.box.data)
        stored = [line.entry.text for path in home.session_files() for line in session_files.read(path)]
        indexed = [row.text for row in Catalog(home.index).select("id GLOB 'p*'")]
        for texts in (stored, indexed):
            assert _counted(texts) == Counter(self.said)
        for word in sorted(self.said)[:: len(self.said) // 3]:
            assert any(word in text for text in self.box.found(self.project, word))

    def check_health(self):
        self.box.run("disconnect", "codex")  # Or `doctor` would report that no Codex has trusted the hooks.
        assert self.box.failures() == {}

    def check_memories(self, box, project):
        """One that was not acknowledged may be there or not."""
        found = _counted(box.listed(project))
        assert self.remembered - found.keys() == set()
        assert [word for word, count in found.items() if count > 1] == []


def _counted(texts):
    return Counter(word for text in texts for word in set(_WORD.findall(text)))
