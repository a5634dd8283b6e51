"""Tell the user, as an agent is connected, which language model will read its conversations."""

import os
from urllib.parse import urlsplit

from memshare.cli.output import say
from memshare.display import count
from memshare.distill.queue import RECENT_DAYS
from memshare.home import Home
from memshare.llm.claude import DEFAULT_MODEL
from memshare.settings import Settings


def say_spend(settings: Settings) -> None:
    cap = f"{count(settings.daily_calls, 'call')} and {count(settings.daily_chars, 'character')} a day"
    if settings.llm == "none":
        say("llm is none, so rules distil the memories and nothing leaves this machine.")
        say(f"With a language model, the cap would be {cap}.")
        return
    to_claude = f"Claude ({settings.llm_model or DEFAULT_MODEL}) on the login that it took place with"
    reader = "the endpoint in llm_url" if settings.llm == "openai" else to_claude
    say(f"To distil memories, new conversation and the last {RECENT_DAYS} days' is sent to {reader}.")
    if settings.llm != "openai":
        say("These calls count against your Claude subscription, or are billed to your key.")
    say(f"The cap is {cap}. `memshare config set llm none` keeps everything on this machine.")


def say_where_conversations_go(home: Home, agent: str) -> None:
    settings, stored = Settings.current(home), Settings.load(home.config, {})
    config_folder = os.environ.get("CLAUDE_CONFIG_DIR")
    if settings.llm == "none":
        say("llm is none, so rules distil its conversations, and they go to no language model.")
    else:
        reader = f"Claude ({settings.llm_model or DEFAULT_MODEL}) on the login of {config_folder or '~/.claude'}"
        if settings.llm == "openai":
            reader = f"the endpoint in llm_url ({urlsplit(settings.llm_url).hostname or 'not set yet'})"
        say(
            f"To distil memories, its conversations are sent to {reader}, whichever provider {agent} itself uses. "
            "`memshare config set llm none` stops that."
        )
        say(f"That is new conversation and the last {RECENT_DAYS} days', within the daily cap.")
    if settings.llm == "auto":
        say("While Claude Code is missing or logged out, rules distil them and nothing is sent.")
    if (stored.llm, stored.llm_url) != (settings.llm, settings.llm_url):
        say(f"This shell's variables chose that. For a session that starts without them, llm is {stored.llm}.")
