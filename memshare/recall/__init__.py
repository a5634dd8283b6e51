"""Choose what an agent is told. Each source yields lines, and one function packs them into a block."""
