from memshare.distill import claude, spend
from memshare.distill.backend import Backend, Failure
from memshare.distill.openai import OpenAi
from memshare.settings import Settings
from memshare.store.database import Database


def choose(database: Database, settings: Settings) -> Backend | None:
    """The language model that the settings ask for. None if `auto` finds none."""
    if settings.llm == "openai":
        return OpenAi(settings)
    client = claude.Claude(database, settings)
    if settings.llm == "claude" or client.is_logged_in():
        return client
    # To someone who never had it, the rules are how memshare works. To someone who had it, they are an outage.
    if spend.has_answered(database, client.name):
        raise Failure(claude.NOT_LOGGED_IN if client.program else claude.NOT_FOUND)
    return None
