"""From a prompt to a block: rank, gate, pack, render."""
