"""The kinds of note that an account of a dream lists, in their order."""

HEADINGS = {
    "warning": "Warnings",
    "merged": "Merged",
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
