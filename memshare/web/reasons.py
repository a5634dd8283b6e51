"""Say in one plain sentence why a prompt got its block, or none."""

from memshare.recall import unhelpful
from memshare.server.api.views import Json

SIGNALS = {
    "meaning": "How near the nearest line is in meaning",
    "words": "How well the best line matches its words",
    "unknown": "Words that this project has never used",
    "size": "The size of the store, since in a large one a match is more often luck",
    "wordiness": "The length of the prompt, for the same reason",
    "follow-up": "The session is under way, and most follow-ups need nothing",
    "covered": "Whether the session's own turns are nearer than the past is",
    "long": "A long prompt brings its own context",
    "past": "The prompt asks about the past",
    "bias": "The starting point",
}
_FOR = {
    "meaning": "Something from the past is close to this prompt in meaning.",
    "words": "Something from the past has this prompt's key words.",
}
_NOT_NEEDED = {
    "follow-up": "the session was under way, and a follow-up needs a very close match",
    "covered": "the session's own turns were closer",
    "long": "so long a prompt brings its own context",
}
_BY_OUTCOME = {
    "the prompt names no subject": "Nothing was searched for: the prompt only steers, is a paste, or is the client's.",
    "answered from the record of work": "The record of work had an answer to this prompt, or a notice for the session.",
    "nothing new to add": "What matches was in the agent's context already, or would have added nothing.",
}


def sentence(recall: Json) -> str:
    gate, outcome = recall["gate"], recall["outcome"]
    total = sum(gate.values())
    if outcome == "recalled":
        if total <= 0:
            return "One of your rules applies before the action that this prompt asks for."
        if gate.get("past"):
            return "The prompt asks about the past, and something there matches it."
        return _FOR[max(_FOR, key=lambda name: gate.get(name, 0))]
    if not recall["characters"] and any(each["reason"] == unhelpful.REASON for each in recall["left_out"]):
        return "You marked a match as unhelpful for a similar prompt, and nothing else was worth giving."
    if outcome != "nothing is relevant enough":
        return _BY_OUTCOME.get(outcome, f"{outcome}.")  # The others are the policy's refusals.
    if not gate:
        return "The search found nothing at all in this project."
    against = {name: gate[name] for name in _NOT_NEEDED if name in gate}
    if total - sum(against.values()) > 0 and against:
        return f"Something from the past is on this subject, but {_NOT_NEEDED[min(against, key=against.__getitem__)]}."
    return "Nothing from the past is close enough to this prompt."
