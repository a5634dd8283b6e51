"""Follow a conversation turn by turn, to know what must not be stored.

A request to forget repeats what is to go. Only the agent's call of `forget` shows that there was one, so until then it
is stored like any turn. The call takes back the prompt that led to it, with the answers to the agent's questions.
"""

from memshare.capture.entry import Entry
from memshare.store.cursors import Turn
from memshare.text import cues


def follow(turn: Turn, entry: Entry, is_allowed: bool) -> float:
    """Move the state past an entry, given the policy's verdict on it. Return from when it takes text back, or 0."""
    if entry.opens_turn:
        turn.muted = False
        if not is_answer(turn, entry):
            may_be_request = entry.opens_turn == "command" or cues.FORGET.search(entry.text[:2000])
            turn.request_start = entry.time if may_be_request else 0
        turn.has_asked = False
    if entry.kind in ("skip", "forget") or (not is_allowed and (entry.opens_turn or entry.kind == "user")):
        turn.muted = True  # The rest would give away what was left out, or repeat what was looked up.
    if entry.kind == "assistant":
        turn.has_asked = "?" in entry.text or "？" in entry.text
    taken_back = turn.request_start if entry.kind == "forget" else 0
    if entry.kind in ("forget", "edit", "command"):  # A turn in which the agent has worked is never taken back.
        turn.request_start = 0
    return taken_back


def is_answer(turn: Turn, entry: Entry) -> bool:
    """Tell whether the entry answers the agent's question about a request that is still open."""
    return bool(turn.request_start and turn.has_asked) and entry.opens_turn == "prompt"
