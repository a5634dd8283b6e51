"""Say in plain words why a prompt got its lines, or none."""

from collections.abc import Collection, Mapping, Sequence

from memshare.recall import pack

# How a recall ended. These are stored in the log.
RECALLED, ANSWERED = "recalled", "answered from the record of work"
NO_SUBJECT, IRRELEVANT = "the prompt names no subject", "nothing is relevant enough"
NOTHING_NEW, LEFT_TO_MODEL = "nothing new to add", "left to the language model"
# What brought a line. One that a language model chose has no cause, and nor has one that release 0.2.0 logged.
WORK, NOTICE, RULE, ANCHOR, COMMIT, SEARCH = "work", "notice", "rule", "anchor", "commit", "search"
MARKED = "you marked it unhelpful for a similar prompt"  # Why a line was left out.

SIGNALS = {
    "meaning": "How near the nearest line is in meaning",
    "words": "How well the best line matches its words",
    "unknown": "Words that this project has never used",
    "size": "The size of the store, since in a large one a match is more often luck",
    "wordiness": "The length of the prompt, for the same reason",
    "opening": "The session has nothing in its context yet",
    "own file": "The prompt names a file of this project",
    "follow-up": "The session is under way, and most follow-ups need nothing",
    "covered": "Whether the session's own turns are nearer than the past is",
    "long": "A long prompt brings its own context",
    "past": "The prompt asks about the past",
    "bias": "The starting point",
}
_BY_CAUSE = {
    WORK: "The prompt asks about the work itself, and the record of work had the answer.",
    NOTICE: "Another session or project bears on this work.",
    RULE: "One of your rules applies before the action that this prompt asks for.",
    ANCHOR: "The prompt holds a memory's anchor, word for word.",
    COMMIT: "A past commit explains the code that this prompt is about.",
    "": "Something that memshare knows matched this prompt.",
}
_BY_OUTCOME = {
    NO_SUBJECT: "Nothing was searched for: the prompt names no subject, brings its own document, or is a program's.",
    NOTHING_NEW: "What matches was in the agent's context already, or would have added nothing.",
    LEFT_TO_MODEL: "Nothing was sure enough to give at once, so the choice was left to the language model.",
    ANSWERED: "The record of work had an answer to this prompt, or a notice for the session.",
}
_NOT_NEEDED = {
    "follow-up": "the session was under way, and a follow-up needs a very close match",
    "covered": "the session's own turns were closer",
    "long": "so long a prompt brings its own context",
}


def explain(
    outcome: str, gate: Mapping[str, float], causes: Sequence[str], fates: Collection[str], later: Sequence[str] = ()
) -> str:
    """Explain a recall in a sentence or a few.

    `gate` has each signal's points, and `fates` why the best other lines were left out. `causes` are those of the lines
    that came at once, and `later` of those that came after a language model was asked.
    """
    if causes and not (outcome == ANSWERED and not any(causes)):
        said = [text for cause, text in (_BY_CAUSE | {SEARCH: _of_search(gate)}).items() if cause in causes]
    else:
        said = [_of_outcome(outcome, gate, fates)]
    if any(later):
        said.append("No answer came from the language model, so memshare's own search chose instead.")
    elif outcome == LEFT_TO_MODEL and not later:
        said.append("No line has reached the agent that way.")
    elif later and outcome != LEFT_TO_MODEL:
        said.append("The language model chose what came later.")
    return " ".join(said)


def _of_search(gate: Mapping[str, float]) -> str:
    if gate.get("past"):
        return "The prompt asks about the past, and something there matches it."
    if "meaning" in gate and gate["meaning"] > gate.get("words", 0):
        return "Something said earlier is close to this prompt in meaning."
    return "Something said earlier has this prompt's key words."


def _of_outcome(outcome: str, gate: Mapping[str, float], fates: Collection[str]) -> str:
    if outcome in (IRRELEVANT, NOTHING_NEW) and MARKED in fates:
        return "You marked a match as unhelpful for a similar prompt, and nothing else was worth giving."
    if outcome == NOTHING_NEW and pack.NO_ROOM in fates:
        return "What matches did not fit into the block. The setting `max_chars` gives its size."
    if outcome != IRRELEVANT:
        return _BY_OUTCOME.get(outcome, f"{outcome}.")  # The others are the policy's refusals.
    against = {name: gate[name] for name in _NOT_NEEDED if name in gate}
    if against and sum(gate.values()) - sum(against.values()) > 0:
        return f"Something said earlier is on this subject, but {_NOT_NEEDED[min(against, key=against.__getitem__)]}."
    return "The search found nothing close enough to this prompt."
