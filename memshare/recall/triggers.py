"""Find the rule that applies before the action that a prompt asks for, though the two share no other word."""

import re
from functools import lru_cache

from memshare.recall.situation import Situation
from memshare.store import memory_queries
from memshare.store.memories import Memory
from memshare.text.terms import simplified, terms

_LONGEST_REQUEST = 80
_LEAST_IMPORTANCE = 3
_BEFORE = re.compile(
    r"\bbefore (?:(?:you|we|I|each|every|any|a|an|the) )*(\w+(?: an? (?:PR|pull request))?)"
    r"|(提交|推送|合并|发布|部署|上线)(?:代码)?[之以]?前",
    re.IGNORECASE,
)


def rule_before(situation: Situation, prompt: str) -> Memory | None:
    """Return the weightiest such rule. Of equals, the one that was said last."""
    if len(prompt) > _LONGEST_REQUEST:
        return None
    asked, memories, ids = set(terms(prompt)), situation.storage.memories, situation.project.ids
    rules = memory_queries.rules(memories.database, ids, _LEAST_IMPORTANCE)
    fitting = [rule.id for rule in rules if (action := _action(rule.precedes, rule.text)) and action <= asked]
    overridden = memories.overriders(ids) if fitting else {}
    return next((memories.find(id) for id in fitting if id not in overridden), None)


@lru_cache(maxsize=4096)
def _action(precedes: str, text: str) -> frozenset[str]:
    """Return the terms of a rule's action. A memory that no LLM wrote has no triggers, but may name it in its text."""
    named = None if precedes else _BEFORE.search(simplified(text))
    return frozenset(terms(named[1] or named[2] if named else precedes))
