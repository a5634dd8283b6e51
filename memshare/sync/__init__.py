"""Export, import, the hub through which machines sync, and the team's file."""
