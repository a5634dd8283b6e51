"""From an agent's transcripts to normalised, redacted session files."""
