"""What a user or an agent can ask for. The command line, the MCP tools and the viewer all call these."""
