"""The list of commands. Only the one that is run is imported."""

from importlib import import_module
from typing import TYPE_CHECKING

import click

from memshare import __version__
from memshare.cli.output import warn
from memshare.display import suggestion

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Under each heading of the help, its commands, each with its module and its summary.
_SECTIONS = {
    "Everyday": {
        "search": ("memories", "Search memories, past conversations and commit messages."),
        "show": ("memories", "Show an item with the discussion behind it."),
        "list": ("memories", "List the memories that apply here."),
        "remember": ("memories", "Save one statement as a memory."),
        "forget": ("forget", "Erase something for good."),
        "timeline": ("work", "Show what each session did and left open."),
        "sessions": ("finding", "Find a session, and the command that resumes it."),
        "about": ("finding", "Gather what is known about a topic or a file."),
        "ui": ("status", "Open the viewer in your browser."),
        "status": ("status", "Show what is stored, how it has helped and what it cost."),
        "help": ("commands", "Show the help of a command."),
    },
    "What a session starts with": {
        "briefing": ("work", "Print what a new session here would be given."),
        "pin": ("memories", "Put a memory first in every briefing."),
        "unpin": ("memories", "Undo `pin`."),
    },
    "Privacy": {
        "pause": ("privacy", "Stop storing and recalling."),
        "resume": ("privacy", "Store and recall again."),
        "exclude": ("privacy", "Store and recall nothing for a project."),
        "link": ("links", "Let this project and another recall from each other."),
        "unlink": ("links", "Undo `link`."),
    },
    "Set up": {
        "install-hooks": ("install", "Connect your agent, and read its history."),
        "uninstall-hooks": ("install", "Undo `install-hooks`."),
        "connect": ("connect", "Share the memory with another agent."),
        "disconnect": ("connect", "Undo `connect`."),
        "statusline": ("install", "Show memshare's state under the agent's prompt."),
        "config": ("config", "Show or change settings."),
        "doctor": ("status", "Check the installation."),
    },
    "Share": {
        "sync": ("share", "Share the memory between your machines."),
        "team": ("share", "Share chosen memories through the repository."),
        "export": ("share", "Write the memories and conversations to a file."),
        "import": ("share", "Take in an export, or Markdown notes."),
    },
    "Run background work now": {
        "ingest": ("ingest", "Read transcripts and new commits."),
        "distill": ("distill", "Distil new conversation into memories."),
        "dream": ("dream", "Consolidate the memories."),
        "promote": ("dream", "List the memories that are near promotion."),
    },
    "Repairs and internals": {
        "reindex": ("ingest", "Build the search index again."),
        "recover": ("ingest", "Go back to the last sound backup."),
        "server": ("server", "Start or stop the background server."),
        "mcp": ("server", "Serve the MCP tools."),
    },
}
_COMMANDS = {name: row for commands in _SECTIONS.values() for name, row in commands.items()}
# Words that people try, and that are spelt nothing like the command.
_MEANT = {"recall": "search", "find": "search", "add": "remember", "delete": "forget", "rm": "forget", "viewer": "ui"}
_MEANT |= {"settings": "config", "start": "server start", "stop": "server stop", "version": "--version"}
_ABOUT_MEMORIES = ("search", "show", "remember", "list", "pin", "unpin", "distill", "dream", "forget")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(import_module(f"{__package__}.{_COMMANDS[cmd_name][0]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (name := args[0]) not in _COMMANDS and not ctx.resilient_parsing:
            meant = f" Did you mean {_MEANT[name]!r}?" if name in _MEANT else suggestion(name, _COMMANDS)
            ctx.fail(f"No such command {name!r}.{meant}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        summaries = [click.Command(name, short_help=summary) for name, (_, summary) in _COMMANDS.items()]
        unloaded = click.Group(commands=summaries, params=self.params)
        return unloaded.shell_complete(click.Context(unloaded), incomplete)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="memshare")
def cli() -> None:
    """One long-term memory for all your coding agents. Start with `memshare install-hooks`."""


@cli.result_callback()
@click.pass_context
def _warn_of_unread_files(context: click.Context, _result: object) -> None:
    if context.invoked_subcommand in _ABOUT_MEMORIES:
        from memshare.server import remote

        for problem in remote.client().peek(remote.list_file_problems) or ():
            warn(problem)


@click.command("help")
@click.argument(
    "command", nargs=-1, shell_complete=lambda _, __, typed: [name for name in _COMMANDS if name.startswith(typed)]
)
@click.pass_context
def show_help(context: click.Context, command: tuple[str, ...]) -> None:
    """Show the help of a command, or list the commands.

    Example: memshare help search
    """
    context = context.find_root()
    for name in command:
        if isinstance(context.command, click.Group) and (found := context.command.resolve_command(context, [name])[1]):
            context = click.Context(found, parent=context, info_name=name)
    click.echo(context.get_help())
