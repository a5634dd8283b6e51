"""Tell the user, as an agent is connected, which language model will read its conversations."""

from memshare.cli.output import say
from memshare.display import count
from memshare.distill.queue import RECENT_DAYS
from memshare.llm.claude import DEFAULT_MODEL
from memshare.settings import Settings


def say_spend(settings: Settings) -> None:
    cap = f"{count(settings.daily_calls, 'call')} and {count(settings.daily_chars, 'character')} a day"
    if settings.llm == "none":
        say("llm is none, so rules distil the memories and nothing leaves this machine.")
        say(f"With a language model, the cap would be {cap}.")
        return
    to_claude = f"Claude ({settings.llm_model or DEFAULT_MODEL}) on the account that it is proven to be from"
    reader = "the endpoint in llm_url" if settings.llm == "openai" else to_claude
    say(f"To distil memories, new conversation and the last {RECENT_DAYS} days' is sent to {reader}.")
    if settings.llm != "openai":
        say("These calls count against your Claude subscription, or are billed to your key.")
    say(f"The cap is {cap}. `memshare config set llm none` keeps everything on this machine.")
