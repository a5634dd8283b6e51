import os
from pathlib import Path

import click

from memshare import settings
from memshare.cli.output import say, warn
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.hosts import hook
from memshare.privacy import ledger
from memshare.privacy.policy import OFF_PROMPT, Policy
from memshare.projects import projects, remotes
from memshare.settings import Settings
from memshare.store.database import Database


@click.command()
@click.option("--session", is_flag=True, help="From an agent's shell: keep its session out for good, and erase it.")
def pause(session: bool) -> None:
    """Stop storing and recalling. What is said until `resume` is never stored."""
    home = Home.from_environment()
    home.create()
    if session:
        _keep_session_out(home)
        return
    ledger.pause(home.forgotten)
    say("Paused: nothing is stored or recalled until `memshare resume`.")


def _keep_session_out(home: Home) -> None:
    from memshare.server import remote
    from memshare.server.api import keeping_out  # The other commands here need no server.

    if not (session := hook.caller(dict(os.environ))["session"]):
        raise MemshareError(f"Nothing shows which session runs this command. Type `{OFF_PROMPT}` as a prompt in it.")
    variables.disable(str(home.root), session)  # This holds even if the server does not start.
    remote.call(keeping_out.keep_session_out, session)
    say(keeping_out.SWITCHED_OFF)


@click.command()
def resume() -> None:
    """Store and recall again."""
    home = Home.from_environment()
    if ledger.read(home.forgotten).paused_since is None:
        say("memshare was not paused.")
        return
    if ledger.read(home.forgotten).times_ahead:  # While the file's own time still shows that the clock was wrong.
        Policy(home, Database(home)).corrected_ledger()
    ledger.resume(home.forgotten)
    say("Resumed. What was said during the pause stays unstored.")


@click.command()
@click.argument("target", required=False)
@click.option("--remove", is_flag=True, help="Take TARGET off the list again.")
def exclude(target: str | None, remove: bool) -> None:
    """Store and recall nothing for a project.

    TARGET is a folder, with all below it, or a git remote such as github.com/acme. The default is this project.
    """
    home = Home.from_environment()
    excluded = list(Settings.load(home.config, {}).exclude)
    names = _names(home, target)
    if remove:
        kept = [name for name in excluded if name != target and _key(name) not in map(_key, names)]
        if kept == excluded:
            raise MemshareError(f"{names[0]} is not excluded. `memshare config exclude` lists what is.")
        settings.save(home.config, "exclude", kept)
        say(f"{names[0]} is no longer excluded.")
    else:
        settings.save(home.config, "exclude", list(dict.fromkeys([*excluded, *names])))
        say(f"Excluded {' and '.join(names)}.")
        if names[0].startswith("/") and not os.path.exists(names[0]):
            warn(f"There is no folder {names[0]} now. If that is a typo, the project is not excluded.")
        say("What is already stored stays until you run `memshare forget --project` there.")


def _key(exclusion: str) -> object:
    """Return a value that all spellings of an excluded folder or remote share."""
    if not exclusion.startswith(("/", "~")):
        return remotes.name(remotes.spelling(exclusion))
    path = os.path.expanduser(exclusion)
    return (os.stat(path).st_dev, os.stat(path).st_ino) if os.path.exists(path) else path


def _names(home: Home, target: str | None) -> list[str]:
    """Return the names to exclude. A project's root comes with its remote, to exclude its other clones too."""
    folder = Path(os.path.expanduser(target or "."))
    project = projects.resolve(Database(home), str(folder))
    if target is None or (project.folder == project.root and folder.is_dir()):
        return list(dict.fromkeys([str(project.root), project.id]))
    if folder.is_dir() or folder.is_absolute():
        return [str(project.folder)]
    remote = remotes.spelling(target)
    if "/" not in remote and "." not in remote:
        raise MemshareError(f"{target} is neither a folder nor a git remote such as github.com/acme/shop.")
    return [remote]
