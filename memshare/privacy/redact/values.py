"""Read a value out of text, and judge by its shape how much it looks like a secret."""

import re
from enum import IntEnum
from typing import NamedTuple

MASK = "[REDACTED]"
LONGEST_JUDGED = 200

Span = tuple[int, int]


class Shape(IntEnum):
    """What a value looks like, from the least like a secret to the most."""

    STAND_IN = 0  # $TOKEN, <password>, os.environ["KEY"], /run/secrets/db
    ORDINARY = 1  # required, bcrypt, 1.26.4, db-password
    PLAIN = 2  # swordfish, 123456, blue-horse
    ODD = 3  # Tr0ub4dor&3, hunter2, correcthorsebattery
    RANDOM = 4  # What a generator makes.


class Value(NamedTuple):
    text: str  # Without its quotes.
    span: Span
    quote: str = ""

    @property
    def is_string(self) -> bool:
        """Is it in quotes? Backticks do not count: in a conversation they mostly hold code."""
        return self.quote not in ("", "`")


_QUOTED = re.compile(
    r"""\\"([^"\n]+?)\\"|"(?:"{2})?((?:[^"\\\n]|\\.)+)"|'(?:''|'(?=\w))?([^'\n]+)'|`([^`\n]+)`"""
    r"|[“‘「【]([^”’」】\n]+)[”’」】]"
)
# A bare value ends at a space, a quote, an escape, a closing tag, or the next field of a query or connection string.
_BARE = re.compile(r"""(?:(?![&;,][A-Za-z][\w .-]{0,24}=|</|\]\]>|\*\*(?!\w))[!#-&(-\[\]-_a-{}~À-ɏ])+""")
_REST = re.compile(r"""[^\s"'`\\<&]+""")

_STAND_IN = re.compile(
    r"""\W*$ | \s | \W*redacted | .*(?:\*\*\*|\.\.\.|…|xxxx) | x+$                          # Empty or hidden.
    | \$(?:(?-i:[A-Z_][A-Z0-9_]*|[A-Za-z_]+)(?:$|[.:/\[ -])|\d$)                            # $NAME
    | .*(?:\{\{|\$\{|\$\(|\#\{) | \{[\w.\[\]]*\}?$ | \{\W | %\(?\w*\)?[sv%]?$ | %\{|%[sd]\W # A template's field.
    | [<\[][^\d]*$ | <.*>$ | __\w+__$ | @\w+@$ | (?-i:your[A-Za-z]+$)                       # A placeholder.
    | (?:.*[\W_])?(?:your|my_api|example|placeholder|dummy|fake|change_?me|replace|insert|todo|tbd|here)(?:[\W_]|$)
    | /[\w.-]+(?:/|$)(?-i:[a-z\d_./-]*)$ | (?:~|\.{1,2})/ | /(?:users|home)/ | [a-z]:\\     # A path.
    | [a-z][a-z\d+]*:// | // | (?:arn|vault|env|file|ref|secrets?|ssm):                     # An address.
    | ENC[(\[] | \$(?:2[aby]|argon2\w*|\d)\$                                                # Encrypted or hashed.
    | (?:true|false|none|null|nil|undefined|string|yes|no|on|off|n/a)$""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_CODE = re.compile(
    r"""[&*!(]*[A-Za-z_][\w.:>$?!-]*[(\[{<](?:[\w.*&$:-]*[)\]}>,(\[=].*|[\w.:$&*{-]*)$      # read(file), List<str>
    | [&*]?[A-Za-z_]+\d?(?:(?:[?!]?\.|::|->)[A-Za-z_][A-Za-z_\d]*)+!?$                      # config.password
    | _*[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+$ | [&*@:!_][A-Za-z_]+$                               # user_input, @name
    | \[\d*\] | \( | [a-z]+\} | --?[A-Za-z-]+(?:=.*)?$                                      # []byte, --flag""",
    re.VERBOSE,
)
_TECHNICAL = re.compile(
    r"""[v^~<>=]*\d+(?:\.[\dx*]+)+(?:[-+.:]?\w+)? | v\d+[a-z]+\d* | [a-z-]+:(?:\d{1,2}(?:\.\d+)*|latest)  # Versions.
    | \d{4}-\d\d-\d\d.* | \d+[+-]?(?:[a-z]{1,2}|bits?|bytes?|chars?|days?) | \d+-\w+        # Dates and amounts.
    | [\w./-]+\.(?:[chm]|cpp|cs|go|rs|py|rb|[jt]sx?|java|kt|php|sh|sql|md|txt|json|ya?ml|toml|xml|html|env|conf|ini
        |log|pem|key|pub|p8|p12|jks|gpg|com|org|net|io|dev|local|internal)(?::[\d:-]+)?     # Files and hosts.
    | (?-i:[a-z_.-]+(?:/[a-z\d_.-]+)+/?) | [a-z_]+(?:\.[a-z_]\w*){3,}                       # Folders and modules.
    | [\w.+-]+@[\w-]+(?:\.[a-z]+)+ | (?-i:[A-Z]+-\d+|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)           # Mail, tickets, constants.
    | (?:sha|md|aes|rsa|[hre]s|ed|utf|base|argon|pbkdf|oauth|auth|x|pkcs|tls|ipv|u?int|wpa|fido|ec|log)-?v?\d[\w-]*
    | (?:hmac|scram|caching)[\w-]+ | [bs]crypt | 1password                                  # Algorithms and tools.""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_WORDS = frozenset(
    "password passwd pass pwd pw passphrase secret secrets token key credentials creds tls cert".split()
)
_FUNCTION_WORDS = frozenset(
    """a an the this that these it its my your our their we you i is are was were be been being has have had do does
    must should can will may not no now in on at of to for from with by as if and or but so too also still just only
    never always already what which when where there under via""".split()
)
_COMMON_WORDS = _FUNCTION_WORDS | frozenset(
    """wrong right correct incorrect valid invalid empty blank set unset reset sent read kept shown hidden given weak
    strong short long fine ok okay good bad safe secure insecure same different plain plaintext cleartext longer shorter
    itself absent present unknown gone lost stale old new random unique public private below above elsewhere somewhere
    here again forgotten stolen broken taken written mandatory necessary temporary default case-sensitive text str bytes
    bool boolean number integer any object varchar char await value input error write none ask see use enter type
    vault keychain bitwarden env stdin prompt bearer basic include omit same-origin continue proceed confirm
    login user username""".split()
)
# Known by its ending. The longer it is, the more likely it is words run together, whatever its ending.
_ENGLISH = re.compile(
    r"(?:[a-z]+-)?(?:[a-z]{1,7}ing|[a-z]{1,10}(?:[^e]ed|ly|ific|[ai]ble|ments?|ity|[ae]nce|ive|ous|less|ness))"
    r"|[a-z-]+(?:[st]ions?|ional|ated|ally)|(?:some|any|every|no|what)(?:thing|ever)"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAYABLE = re.compile(r"(?!.*(?:[^aeiouy]{5}|q[^ul]|j[^aeious]|[vxz][^aeiouyptc]))(?=.*[aeiouy])[a-z]{3,}")
_HEX = re.compile(r"(?<![A-Za-z\d])(?:[\da-fA-F]{16,}|[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12})")
# linux-node-3f78…, user:3f78…, 2026-01-02T10…
_NAME_WITH_HASH = re.compile(r"(?=[a-f]*[g-zG-Z])[A-Za-z]+\d?(?::|[/-][a-z]+\d*[/-])|\d{4}-\d\d-\d\d")


def read(text: str, start: int) -> Value | None:
    """Read the quoted or bare value that starts at a position. Of a long one, only enough to judge it is read."""
    if quoted := _QUOTED.match(text, start, start + LONGEST_JUDGED):
        group = quoted.lastindex or 0
        return Value(quoted[group], quoted.span(group), quote=text[start])
    if text.startswith(('"', "'", "`"), start):  # The closing quote is missing, or out of reach.
        start += 1
    if bare := _BARE.match(text, start, start + LONGEST_JUDGED):
        value = bare[0] if len(bare[0]) == LONGEST_JUDGED else bare[0].rstrip(".,;:)]}>")
        return Value(value, (start, start + len(value)))
    return None


def true_end(text: str, span: Span) -> int:
    """Return where a value ends, even if `read` stopped short of that."""
    start, end = span
    rest = _REST.match(text, end) if end - start == LONGEST_JUDGED else None
    return rest.end() if rest else end


def words(name: str) -> list[str]:
    """Split a name in any style into lower-case words and numbers."""
    return [piece.lower() for piece in _PIECE.findall(name)]


def shape(value: str, may_be_code: bool = False) -> Shape:
    """Judge a value. Where it `may_be_code`, a call or a variable's name stands in for the secret."""
    value = value[:LONGEST_JUDGED]
    if _STAND_IN.match(value):
        return Shape.STAND_IN
    if is_random(value) and not _NAME_WITH_HASH.match(value):
        return Shape.RANDOM
    if (may_be_code and _CODE.match(value)) or _is_message(value):
        return Shape.STAND_IN
    if _is_ordinary(value):
        return Shape.ORDINARY
    return Shape.ODD if _is_odd(value) else Shape.PLAIN


def is_random(value: str, hex_counts: bool = True) -> bool:
    """Tell a generated string from a name, most of which is made of pieces that can be pronounced."""
    if not re.fullmatch(r"[\w+/=.~:|%-]{12,}", value, re.ASCII):
        return False
    if _HEX.search(value):
        return hex_counts
    pieces = words(value)
    changes = len(pieces) - len(re.findall(r"[A-Za-z\d]+", value))  # Between cases and digits, not at separators.
    sayable = sum(len(piece) for piece in pieces if _SAYABLE.fullmatch(piece))
    return changes >= max(3, len(value) / 8) and sayable < 0.55 * sum(map(len, pieces))


def is_passphrase(phrase: str) -> bool:
    """Are these words picked at random, and not a sentence?"""
    spoken = phrase.split()
    return not _FUNCTION_WORDS.intersection(spoken) and sum(map(_is_ordinary, spoken)) <= len(spoken) / 3


def _is_message(value: str) -> bool:
    """Is it a sentence or a caption, such as a form shows beside a password field?"""
    if not re.search(r"[A-Za-z\d]", value) or re.search(r"密[码碼]|请|請", value):
        return True
    spoken = value.lower().split()
    is_caption = re.fullmatch(r"[A-Z]\w*(?: [^\s\d]+){1,2}", value)
    return len(spoken) > 1 and bool(is_caption or (_FUNCTION_WORDS | _SECRET_WORDS).intersection(spoken))


def _is_ordinary(value: str) -> bool:
    """Is it an English word, a technical term, or a name such as db-password?"""
    word = value.lower().rstrip("?!")
    if len(word) < 4 or word in _COMMON_WORDS or _TECHNICAL.fullmatch(value):
        return True
    if not re.fullmatch(r"[a-z_ .-]+", word):
        return False
    return bool(_ENGLISH.fullmatch(word) or _SECRET_WORDS.intersection(words(value)))


def _is_odd(value: str) -> bool:
    """Is it mixed or run together as passwords are, and as words and names are not?"""
    if re.fullmatch(r"[a-z]{12,}|(?=.{16})[a-z]{3,}(?:-[a-z]{3,}){2,}", value):
        return True
    is_name = re.fullmatch(r"(?:[a-z]+\d?|\d+)(?:[_.:/-](?:[a-z]+\d?|\d+))+", value)
    is_mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d@#$%^&*+~]|[!?].", value)
    return len(value) >= 6 and " " not in value and bool(is_mixed) and not is_name
