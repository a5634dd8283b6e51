"""The resident process and its clients. Every hook imports this file, so it imports nothing."""
