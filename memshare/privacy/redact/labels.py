"""Judge by the words of a name what kind of secret it names, if any."""

import re
from functools import lru_cache
from typing import NamedTuple

from memshare.privacy.redact.values import Shape, shape, words


class Kind(NamedTuple):
    """The least telling shape that is masked, by how surely the value belongs to the name."""

    literal: Shape  # password="x", PASSWORD=x, --password=x
    stated: Shape  # password: x, the password is x
    nearby: Shape | None  # password x, it asks for a password, try x
    shortest: int  # Characters.

    def admits(self, value: str, least: Shape | None, may_be_code: bool) -> bool:
        """Can the value be a secret of this kind, and is its shape at least `least`?"""
        if least is None or len(value) < self.shortest or (self is PIN and not value.isdigit()):
            return False
        return shape(value, may_be_code) >= least


PASSWORD = Kind(Shape.ORDINARY, Shape.PLAIN, Shape.ODD, shortest=3)
PIN = Kind(Shape.PLAIN, Shape.PLAIN, None, shortest=4)
SECRET = Kind(Shape.PLAIN, Shape.PLAIN, Shape.ODD, shortest=8)
TOKEN = Kind(Shape.PLAIN, Shape.ODD, Shape.RANDOM, shortest=8)
QUALIFIED = Kind(Shape.ODD, Shape.ODD, None, shortest=8)  # PASSWORD_ADMIN: it may be one, or say something about one.
VAGUE = Kind(Shape.RANDOM, Shape.RANDOM, None, shortest=16)  # key, signature

# Part of every name that `kind` accepts, so that a scan for these finds them all.
STEMS = (
    r"pass|pw|psk|secret|token|key|auth|cred|pin(?!g)|sig(?!n[^a])|salt|pepper|bearer|jwt|pat(?![a-z])|sk(?<!\wsk)\b"
    r"|mnemonic|phrase|licen[sc]e|senha|contrase|recovery|backup|access"
)
_PASSWORD_IN_OTHER_SCRIPTS = "密[码碼]|口令|パスワード|비밀번호|[Пп]ароль"
NAMES_IN_OTHER_SCRIPTS = f"{_PASSWORD_IN_OTHER_SCRIPTS}|[密秘私金][钥鑰]|令牌|[凭憑][证證据據]|授[权權][码碼]"

_NOUNS = [
    (PASSWORD, r"\w*(?:pass(?:word|wd|wort|phrase|code)|pwd)s?|(?:db|store|key|require|ssh|admin|root|user|smtp)?pass"),
    (PASSWORD, rf"(?:root|bind|db)?pw|psk|masterauth|mnemonic|passe|senha|contrasena|{_PASSWORD_IN_OTHER_SCRIPTS}"),
    (PIN, r"pin"),
    (SECRET, r"\w*secret"),
    (TOKEN, r"\w*(?:secrets|tokens?)|(?:api|app|access|secret|private|auth|master)keys?"),
    (TOKEN, rf"cred(?:ential)?s?|bearer|jwt|pat|authorization|{NAMES_IN_OTHER_SCRIPTS}"),
    (VAGUE, r"keys?|auth|sig|signature|salt|pepper|licen[sc]e|sk"),
]
# Where the word before the noun decides.
_COMPOUNDS = [
    (None, r"(?:public|pub|publishable|site|cache|primary|foreign|sort|partition|idempotency|object|host|gpg) keys?"),
    (None, r"(?:routing|row|dedupe?|lookup|redis|project|issue|hash|storage) keys?|(?:existing|pull|tls) secrets?"),
    (None, r"(?:page|next|continuation|sync|cursor|cancel\w*|design|[eb]os|pad|unk|max|input|output|total) tokens?"),
    (None, r"(?:gpio|led|reset|version) pin|(?:no|ask|forgot|show) pass(?:word)?|(?:proxy|fastcgi|uwsgi|render) pass"),
    (PASSWORD, r"(?:client|jwt|app|api|session|cookie|webhook|shared|signing|auth) secret|(?:secret|shared) key"),
    (PASSWORD, r"(?:seed|recovery|pass) phrase"),
    (TOKEN, r"(?:api|app|access|private|auth|master|admin|signing|encryption|licen[sc]e|account|subscription) keys?"),
    (SECRET, r"basic auth|bind credentials?|(?:recovery|backup|access) codes?"),
    (PIN, r"pin code"),
]
# At the end of a name, these change nothing.
_FILLERS = frozenset(
    """value val str string text plain raw b base hex data env default confirmation old new prod production staging dev
    test live local""".split()
)
# After the noun, these make the name say something about a secret.
_PROPERTIES = frozenset(
    """id ids name names file path dir url uri endpoint host type kind count limit length len size min max ttl expiry
    expires expiration timeout field header param label hint prompt placeholder hash hashed digest fingerprint prefix
    suffix version ref arn policy regex pattern format algorithm alg method mode provider source store manager error
    message msg at user username email address contract index chars charset alphabet""".split()
)
_ID_WORDS = frozenset(
    """id ids uid uuid guid ulid sid hash hashes sha md digest checksum integrity etag fingerprint thumbprint commit rev
    revision nonce cursor trace traceparent request ssh ecdsa public pub pubkey publishable boundary address cid build
    page next continuation session""".split()
)


@lru_cache(maxsize=1024)
def kind(name: str) -> Kind | None:
    """Return what a name such as DB_PASSWORD, apiKey or "access token" names."""
    parts = [word for word in words(name.replace("ñ", "n")) if not word.isdigit()] or [name]
    while parts and parts[-1] in _FILLERS:
        parts.pop()
    for index in reversed(range(len(parts))):
        noun_kind = _kind_of_noun(parts[index - 1] if index else "", parts[index])
        rest = parts[index + 1 :]
        if noun_kind and not rest:
            return noun_kind
        if noun_kind and not _PROPERTIES.intersection(rest):
            return QUALIFIED if noun_kind in (PASSWORD, SECRET, TOKEN) else None
    return None


def names_an_id(before: str) -> bool:
    """Does this text end by saying that what follows is an id, a hash or a public key?"""
    last = [word for word in words(before) if not word.isdigit() and word not in ("is", "was", "key", "token")]
    return before.endswith(("base64,", "h1:")) or bool(_ID_WORDS.intersection(last[-1:]))


def _kind_of_noun(previous: str, word: str) -> Kind | None:
    for noun_kind, pattern in _COMPOUNDS:
        if re.fullmatch(pattern, f"{previous} {word}"):
            return noun_kind
    return next((noun_kind for noun_kind, pattern in _NOUNS if re.fullmatch(pattern, word)), None)
