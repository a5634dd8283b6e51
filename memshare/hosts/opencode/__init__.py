"""OpenCode 2: a JavaScript plugin in its background service, and its conversations in SQLite."""
