"""memory.db, the search index and the embedding model."""
