import click


@click.command()
def mcp() -> None:
    """Serve the MCP tools on standard input and output. `install-hooks` registers this with Claude Code."""
    from memshare.mcp import server  # The SDK takes a second to import.

    server.run()
