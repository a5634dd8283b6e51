"""GitHub Copilot CLI: its hooks, its transcripts and its settings."""
