import click

from memshare.cli.help import Group
from memshare.cli.output import say
from memshare.home import Home
from memshare.hosts import NAMES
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


@click.command(
    params=[click.Option([f"--{name}", "host"], flag_value=name, help="Serve this agent.") for name in NAMES]
)
def mcp(host: str | None) -> None:
    """Serve the MCP tools on standard input and output. `install-hooks` and `connect` register this.

    With no option, it serves any agent that you add it to.
    """
    from memshare.mcp import serve  # The SDK takes a second to import.

    serve(host or "")
