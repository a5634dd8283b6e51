import click

from memshare.cli.output import say
from memshare.hosts import NAMES
from memshare.server import remote


@click.group("server")
def commands() -> None:
    """Start or stop the background server. Hooks start it when they need it."""


@commands.command()
def start() -> None:
    """Start the server, and return when it answers."""
    say(f"The server is running, with pid {remote.call(remote.ping)}.")


@commands.command()
def stop() -> None:
    """Stop the server. Unfinished work goes on at its next start."""
    from memshare.home import Home
    from memshare.server.api import server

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
