"""The one installer. A host gives its edits to the agent's settings as data, and `steps` carries them out."""
