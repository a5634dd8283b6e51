"""The language models that text can go to, and the restrictions that say which of them may read it.

A restriction is a short string, so that it can travel to other machines with a session's memories:

    ""           Its account is not known. The endpoint in the settings may read it.
    account:…    That account may read it, and so may the endpoint in the settings.
    no-account   It was held with several accounts. Only the endpoint in the settings may read it.
    endpoint:…   Only that endpoint may read it.
    none         No language model may read it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memshare.hook import variables
from memshare.privacy.accounts import NAME_PREFIX
from memshare.settings import Settings

NO_MODEL, NO_ACCOUNT = "none", "no-account"
_ENDPOINT = "endpoint:"


@dataclass(frozen=True)
class Destination:
    """A language model that text may go to. Two are equal if the same party would read it."""

    name: str  # As in a restriction.
    settings: Settings = field(compare=False, repr=False)
    # For the call: the proxy and, for a login, all that chooses the account. They hold keys, so never store them.
    variables: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def is_login(self) -> bool:
        return self.settings.llm != "openai"

    @property
    def config_folder(self) -> str:
        return self.variables.get(variables.CONFIG_FOLDER, "")


@dataclass(frozen=True)
class Withheld:
    """The verdict that no language model may read a text."""

    reason: str = ""  # Empty if that is what the user chose.


def endpoint_name(url: str) -> str:
    """Name an endpoint by its URL, or by the digest that was recorded in place of that."""
    digest = url if url.startswith(variables.DIGEST) else variables.digest(url)
    return _ENDPOINT + digest.removeprefix(variables.DIGEST)


def allows(restriction: str, name: str) -> bool:
    """Tell whether text under the restriction may go to this model, if the settings choose it."""
    return restriction == name or (name.startswith(_ENDPOINT) and _leaves_endpoint_open(restriction))


def tighter(one: str, other: str) -> str:
    """Return the restriction that satisfies both."""
    if one == other or not (one and other):
        return one or other
    closed = {each for each in (one, other) if not _leaves_endpoint_open(each)}
    return NO_ACCOUNT if not closed else closed.pop() if len(closed) == 1 else NO_MODEL


def _leaves_endpoint_open(restriction: str) -> bool:
    return restriction in ("", NO_ACCOUNT) or restriction.startswith(NAME_PREFIX)
