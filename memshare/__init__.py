"""One long-term memory for coding agents. Every hook imports this file, so it imports nothing."""

__version__ = "0.3.0"
