"""The same memory on several machines. Sync, export and import all carry it as the same records."""
