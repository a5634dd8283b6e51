"""The heading of each kind of note in a dream's report, in the order in which they are listed."""

HEADINGS = {
    "warning": "Warnings",
    "merged": "Merged",
    "triggers merged": "Given the triggers of a merged memory",
    "superseded": "Superseded",
    "dated": "Dates made absolute",
    "promoted": "Promoted",
    "lapsed": "No longer promoted",
    "marked": "Marked stale, to be archived by the next dream",
    "cleared": "No longer stale",
    "archived": "Archived",
    "conflict": "Contradictions for you to settle",
    "habit": "Proposed for the user scope: move one to user.md to agree",
    "theme": "Themes",
    "went_well": "What went well",
    "corrections": "Corrections that recur",
    "ways_of_working": "How you like to work",
    "watch_next": "What to watch next",
}
