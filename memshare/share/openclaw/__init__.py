"""Sharing with OpenClaw, in both directions."""
