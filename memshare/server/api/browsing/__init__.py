"""What only the viewer asks for, with a module for each of its sections. Importing them registers the operations."""

from memshare.server.api.browsing import diary, items, memories, projects, recalls, sessions, work

__all__ = ["diary", "items", "memories", "projects", "recalls", "sessions", "work"]
