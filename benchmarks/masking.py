"""How many made-up secrets are masked, and how many look-alikes are changed.

`python -m benchmarks.masking [FILE...]` lists the misses too.

A line of a case file is {"text": "... § ...", "secret": KIND}, where § stands for a value that `make_up` makes. A
look-alike has "secret": null. If it needs a generated id or hash, it has a § too, and "harmless": KIND.
"""

import json
import random
import string
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memshare.privacy.redact import redact

FILES = sorted(Path(__file__).with_name("cases").glob("masking*.jsonl"))
_VALUES_FOR_EACH_FORM = 5
_ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "hex": "0123456789abcdef",
    "base64": string.ascii_letters + string.digits + "+/",
    "digits": string.digits,
}
_WORDS = """amber autumn badger banana blue button canyon castle cloud coffee dancing dragon eagle falcon fishing forest
    garden ginger harbor honey island jungle kitten lemon lucky maple marble monkey moon night ocean orange panda pepper
    pirate purple raven red river rocket saddle silver sparrow summer sunny tiger tulip velvet walrus winter""".split()


class Case(NamedTuple):
    text: str
    secret: str | None

    def is_handled_rightly(self) -> bool:
        """A look-alike must not change at all. Of a secret, no run of six characters may be left."""
        masked = redact(self.text)
        if self.secret is None:
            return masked == self.text
        runs = (self.secret[start : start + 6] for start in range(max(1, len(self.secret) - 5)))
        return not any(run in masked for run in runs)


def run(files: list[Path] = FILES, list_misses: bool = False) -> None:
    for path in files:
        cases = list(load(path))
        secrets = [case.is_handled_rightly() for case in cases if case.secret]
        look_alikes = [case.is_handled_rightly() for case in cases if not case.secret]
        print(f"{path.stem}: {_share(secrets, True)} secrets masked; {_share(look_alikes, False)} look-alikes changed")
        if list_misses:
            for case in dict.fromkeys(case for case in cases if not case.is_handled_rightly()):
                print("  left:   " if case.secret else "  changed:", repr(redact(case.text)))


def load(path: Path) -> Iterator[Case]:
    """Fill in each form several times. The form is the seed, so its values do not depend on the other lines."""
    for row in map(json.loads, path.read_bytes().splitlines()):
        chance = random.Random(row["text"])
        kind = row["secret"] or row.get("harmless")
        for _ in range(_VALUES_FOR_EACH_FORM):
            value = make_up(kind, chance) if kind else "§"
            yield Case(row["text"].replace("§", value), value if row["secret"] else None)


def make_up(kind: str, chance: random.Random) -> str:
    """Make a value of a kind: password, word, uuid, alnum:N, hex:N, base64:N or digits:N."""
    if kind == "password":
        return _password(chance)
    if kind == "word":
        return "".join(chance.sample(_WORDS, chance.choice((2, 3))))
    if kind == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))
    alphabet, length = kind.split(":")
    return "".join(chance.choices(_ALPHABETS[alphabet], k=int(length)))


def _password(chance: random.Random) -> str:
    first, second, third = chance.sample(_WORDS, 3)
    number, year, symbol = chance.randrange(1, 1000), chance.randrange(1970, 2030), chance.choice("!@#$%&*?")
    styles = [
        f"{first}{number}",
        f"{first}{second}{year}",
        f"{first.title()}{year}{symbol}",
        f"{first.title()}{symbol}{number}",
        f"{first.title()}{second.title()}{number}",
        f"{first.title()}_{second}.{number}",
        f"{first}-{second}-{third}",
        f"{first.title()}-{second.title()}-{number}{symbol}",
        f"{first.title()}{symbol}{second}".translate(str.maketrans("aeio", "4310")),
        f"{make_up('alnum:4', chance)}{symbol}{make_up('alnum:6', chance)}",
    ]
    return chance.choice(styles)


def _share(outcomes: list[bool], wanted: bool) -> str:
    count = outcomes.count(wanted)
    return f"{count} of {len(outcomes)} ({count / max(1, len(outcomes)):.1%})"


if __name__ == "__main__":
    run([Path(name) for name in sys.argv[1:]] or FILES, list_misses=True)
