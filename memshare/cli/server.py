import click

from memshare.cli.output import say
from memshare.home import Home
from memshare.server import client


@click.group()
def server() -> None:
    """Start or stop the background server. Hooks start it when they need it."""


@server.command()
def start() -> None:
    """Start the server, and return when it answers."""
    say(f"The server is running, with pid {client.call(Home.from_environment(), 'ping')['pid']}.")


@server.command()
def stop() -> None:
    """Stop the server. Unfinished work goes on at its next start."""
    say("Stopped the server." if client.stop(Home.from_environment()) else "The server was not running.")
