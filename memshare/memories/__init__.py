"""Judge duplicates and conflicts, and keep the memories in step with their Markdown files."""
