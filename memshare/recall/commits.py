"""Find the past commits that explain the code which a prompt is about."""

import re

from memshare.index.catalog import Passage
from memshare.recall import gate
from memshare.recall.situation import Situation

_NAME = re.compile(r"`([\w.]+)(?:\(\))?`|\b([A-Za-z]\w*(?:_\w+|[a-z][A-Z]\w+))\b|\b(\w+)\(\)")
_MOST_COMMITS = 2
_NEAR, _NEAR_WITH_NAME = 2.2, 0.4


def for_prompt(situation: Situation, prompt: str, occasion: gate.Occasion, only_sure: bool) -> list[Passage]:
    return []
