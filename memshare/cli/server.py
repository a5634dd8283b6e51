import click

from memshare.cli.help import Group
from memshare.cli.output import say
from memshare.home import Home
from memshare.server.api import server


@click.group("server", cls=Group)
def commands() -> None:
    """Start or stop the background server. Hooks start it when they need it."""


@commands.command()
def start() -> None:
    """Start the server, and return when it answers."""
    say(f"The server is running, with pid {server.call(server.ping)}.")


@commands.command()
def stop() -> None:
    """Stop the server. Unfinished work goes on at its next start."""
    say("Stopped the server." if server.stop(Home.from_environment()) else "The server was not running.")


@click.command()
@click.option("--openclaw", is_flag=True, help="Serve OpenClaw, which belongs to no project and searches them all.")
@click.option("--codex", is_flag=True, help="Serve Codex, and not Claude Code.")
def mcp(openclaw: bool, codex: bool) -> None:
    """Serve the MCP tools on standard input and output. `install-hooks` and `connect` register this."""
    from memshare.mcp import serve  # The SDK takes a second to import.

    serve("openclaw" if openclaw else "codex" if codex else "claude-code")
