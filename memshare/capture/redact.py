"""Mask secrets in text before it is written anywhere.

Every rule that scans whole texts runs on RE2, which does not backtrack, so no input makes redaction slow.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import re2

MASK = "[REDACTED]"

# The detect-secrets plugins that know a token by its shape. Its other plugins read source files line by line, and
# its entropy plugins would mask commit hashes.
_LIBRARY_DETECTORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "jwt.JwtTokenDetector",
    "mailchimp.MailchimpDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
    "twilio.TwilioKeyDetector",
)
_NEWER_SHAPES = (
    r"sk-(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{8}",  # Anthropic, OpenAI, OpenRouter
    r"sk-(?:\w{1,8}-)?[A-Za-z0-9]{16}",
    r"(?:[rs]k_(?:live|test)|whsec|github_pat|gh[pousr]|hf|npm|gsk|jina|shpat|dop_v1|lin_api)_[A-Za-z0-9]{16}",
    r"(?:xapp-\d|xox[abeprs]-\d|glpat-[\w-]{12}|xai-[A-Za-z0-9]{20}|GOCSPX-|ya29\.|AGE-SECRET-KEY-1)[\w-]{4}",
    r"AIza[\w-]{30}",  # Google
    r"[0-9a-f]{32}\.[A-Za-z0-9]{16}",  # Zhipu
)
# A shape proves that a token starts here. The mask runs on to its end, through any dots inside it.
_REST_OF_TOKEN = r"[\w+/=-]*(?:\.[\w+/=-]+)*"

_QUOTED = r"""(?:"[^"\n]+"|'[^'\n]+'|`[^`\n]+`|“[^”\n]+”|「[^」\n]+」)"""
_VALUE = rf"(?P<secret>{_QUOTED}|[!-~]+)"
_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd"
_CREDENTIAL = rf"{_PASSWORD}|[_.-]pass\b|secret|token|credentials?|[\w.-]key|auth\b"

_NAME = rf"(?P<name>[\w.-]*(?:{_CREDENTIAL})[\w.-]*)"
_PASSWORD_NAME = re.compile(rf"{_PASSWORD}|(?:^|[_.-])pass$|secret", re.IGNORECASE)
_NAME_OF_SOMETHING_ELSE = re.compile(
    r"(?:file|path|dir|url|uri|endpoint|name|id|type|count|limit|length|ttl|field|header|env|tokens|izer|^pwd|^oldpwd"
    r"|\.(?:go|py|[jt]sx?|rs|rb|java|c|h|md)|(?:primary|foreign|sort|cache|partition|public|idempotency|hot|mon)[_.-]?keys?)$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\$(?:[{(]|[A-Z_][A-Z0-9_]*$|[a-z_]+$)|<[\w -]*>?$|\{[{\"]|\{\w*\}?$|%[sv]$|\[REDACTED|[~.]{0,2}/[\w.-]+(?:/|$)"
    r"|[\W_]*$|(?i:true|false|none|null|nil|undefined)$"
)
_CODE = re.compile(
    r"[&*]?[A-Za-z_][\w.]*[(\[](?:$|[\"')\]]|[\w.]+[),\]]?$)|(?:&|\[\])[\w.]+\{|[A-Za-z_]+(?:\.[A-Za-z_]+)+[)}]?$"
    r"|(?:str|string|bytes|bool|int|await|new)\W*$"
)
# What follows "the password is" when the sentence is about a password and does not give one.
_PREDICATE = re.compile(
    r"(?:[a-z-]{2,}(?:ed|ing|ly|able)|a|an|the|not|no|now|in|on|at|of|to|for|from|too|also|still|just|only|never"
    r"|always|already|being|what|that|this|it|my|your|our|wrong|right|correct|incorrect|valid|invalid|empty|blank|set"
    r"|unset|reset|sent|read|kept|shown|hidden|given|weak|strong|short|long|fine|ok|optional|present|absent|there"
    r"|same|different|part|plain|plaintext|null|longer|shorter|case-sensitive|itself|is|and|or|flag|option|-.*)$"
    r"|错|錯|不|否|什|啥|多少|对|對|正|空|必|从|從|用|在|由|通|加密|明文|存|可|一|怎|如何|哪|被|没|沒|有|随|隨|默|預|了"
)


_Test = Callable[[str, str], bool]  # Of the name before a value, and the value.


class _Rule(NamedTuple):
    pattern: Any
    is_secret: _Test


def redact(text: str) -> str:
    data = text.encode(errors="replace")
    pieces, done = [], 0
    for start, end in sorted(_secret_spans(data)):
        if start >= done:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]]).decode()


def _secret_spans(data: bytes) -> Iterator[tuple[int, int]]:
    for pattern, is_secret in _rules():
        groups = pattern.groupindex
        for match in pattern.finditer(data):
            start, end = match.span(groups.get(b"secret", 0))
            name = match.group(groups[b"name"]).decode() if b"name" in groups else ""
            value = data[start:end].decode()
            if not _is_quoted(value):
                value = value.rstrip(".,;\"'`") or value
            if is_secret(name, value):
                yield start, start + len(value.encode())


@cache
def _rules() -> list[_Rule]:
    found = [*_by_shape(), *_in_settings(), *_in_commands(), *_in_speech()]
    return [_Rule(re2.compile(pattern.encode()), is_secret) for pattern, is_secret in found]


def _by_shape() -> Iterator[tuple[str, _Test]]:
    edge = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
    # Only what a key may hold is matched, so that a key which was pasted without its end is masked too.
    body = r"(?:(?:[\s>\"']|\\[rn])*(?:[\w+/=]{16,}|[A-Z][\w-]+: [ -~]+))*"
    yield rf"-----BEGIN {edge}{body}(?:[\s>\"'\w+/=.\\]{{0,200}}-----END {edge})?", _always
    shapes = "|".join(f"(?:{shape})" for shape in (*_library_shapes(), *_NEWER_SHAPES))
    yield rf"\b(?:{shapes}){_REST_OF_TOKEN}", _always
    yield r"(?:^|[^\w/.-])(?P<secret>[\w-]*[A-Za-z0-9]{24}[\w+/=-]*(?:\.[\w+/=-]+)*)", _is_random


def _in_settings() -> Iterator[tuple[str, _Test]]:
    yield r"://[^\s/:@]*:(?P<secret>[^\s/]+)@", _is_literal
    yield r"://[^\s/:@]+:(?P<secret>[^\s/@\d][^\s@]*)@[\w-]", _is_literal  # A password with a slash in it.
    yield r"https?://(?P<secret>[\w-]{20,})@", _always
    yield r"(?i)(?:\bbearer|authorization[\"']?:\s*[\"']?(?:basic|token))\s+(?P<secret>[\w+/=.~-]{8,})", _is_token
    yield r"(?i)\bcookie: *(?P<secret>[\w.-]+=[^\n\"'`]{8,})", _always
    yield rf"(?i)auth ?=? ?\({_QUOTED}, *(?P<secret>{_QUOTED})\)", _is_literal
    sign = r"(?:\\?[\"'`]\]?|\*\*)?[ \t]*(?::=|=>|[:=：＝])(?:\*\* )?[ \t]*"
    yield rf"(?i)(?P<name>[\w.-]*(?:{_CREDENTIAL})[\w.-]*{sign}){_VALUE}", _is_assigned_secret
    # The rule above reads a whole query string or connection string as the value of its first name.
    yield rf"(?i)[?&;,( ](?P<name>[\w.-]*(?:{_CREDENTIAL})=)(?P<secret>[^\s&;,\"']+)", _is_assigned_secret
    yield rf"(?i)<{_NAME}>\s*(?P<secret>[^\s<]+)\s*</", _is_assigned_secret
    yield rf"(?i)(?:name|key)\"?[:=] *[\"']?{_NAME}[\"']?,?\s+\"?value\"?[:=] *{_VALUE}", _is_assigned_secret
    yield rf"(?i){_NAME}(?:[`*]* +\| +|: *[|>]?-?\r?\n[ \t]+){_VALUE}", _is_named_token  # The next cell, or line.


def _in_commands() -> Iterator[tuple[str, _Test]]:
    yield r"\bcurl\b[^\n]*?\s(?:-u|--user)[ =][\"']?[^\s:]+:(?P<secret>[!-~]+)", _is_literal
    yield rf"\b(?:mysql\w*\b[^\n]*?\s-p|sshpass\s+-p\s*|pass(?:in|out)? pass:){_VALUE}", _is_literal
    yield rf"\b(?:(?:login|mongo\w*)(?: -\w+ \S+)* -p|redis-cli\b[^\n]*? -a) +{_VALUE}", _is_spoken_password
    yield r"(?i)\bidentified (?:with \w+ )?by (?P<secret>'[^'\n]+')", _is_literal
    yield rf"\bsecret set \w+[^\n]*? (?:-b|--body)[ =]{_VALUE}", _is_literal
    yield rf"\becho (?:-n )?{_VALUE} *\|[^\n|]*--password-stdin", _is_literal
    yield rf"\b(?:ENV|setenv|setx|set(?: -\w+)?) +(?i:{_NAME}) +{_VALUE}", _is_named_token
    yield rf"(?i)--[\w-]*(?:secret|token|api-?key)[ \t]+{_VALUE}", _is_token
    yield rf"(?i)--[\w-]*(?:{_PASSWORD})[ \t]+{_VALUE}", _is_spoken_password


def _in_speech() -> Iterator[tuple[str, _Test]]:
    whose = r"(?: (?:for|of|to|on)(?: [\w.'@-]+){1,4}?)?"
    verb = "(?:is|was|will be|should be)(?: now| still| just)?(?: (?:set|changed|reset) to)?"
    yield rf"(?i)\b(?:password|passcode|passwd|pin){whose} {verb}:?\s+{_VALUE}", _is_spoken_password
    yield rf"(?i)\b(?:set|changed?|reset)(?: \w+){{0,3}} password to\s+{_VALUE}", _is_spoken_password
    yield r"(?i)\bpassphrase is:?\s+(?P<secret>[^\n.,;]+)", _is_spoken_password
    key_is = r"(?:key|token|secret)(?: for(?: [\w.-]+){1,3}?)? is:?"
    yield rf"(?i)\b(?:password(?:['’]s)?|{key_is})[ \t]+{_VALUE}", _is_token
    yield rf"(?i)\buse {_VALUE} as (?:the|your|my) (?:\w+ )?(?:password|token|api key)(?: ?[^\w ]|$)", _is_token
    login = r"\b(?:(?:log|sign)[ -]?in (?:with|as|is)|(?:credentials|creds)(?: are)?)[: ]"
    yield rf"(?i)(?:{login}|[账帐賬帳][号號]密[码碼][是：:]?) *[\w.@+-]+ ?/ ?{_VALUE}", _is_login_password

    noun = "(?:密[码碼钥鑰]|秘[钥鑰]|金[钥鑰]|口令|令牌|授[权權][码碼]|password|token|key)"
    verb = "(?:就|已经?|已經|现在|現在)?(?:(?:是|为|為|(?:修?改|换|換|[设設][置定]?)了?[成为為])[:：]?|：)"
    yield rf"(?i){noun}[ \t]*{verb}\s*{_VALUE}", _is_spoken_password
    yield rf"(?:密[码碼钥鑰]|口令)[ \t]*[:=＝][ \t]*{_VALUE}", _is_literal
    yield rf"(?:密[码碼钥鑰]|口令)[ \t\x{{3000}}]*{_VALUE}", _is_token
    yield r"(?:密[码碼]|口令)(?:是|：)\s*(?P<secret>\p{Han}[\p{Han}!-~]*)", _is_spoken_password

    noun = r"(?:\b(?:pw|passwort|contraseña|senha|mot de passe)|пароль|パスワード|비밀번호)"
    yield rf"(?i){noun}(?: ?[:：=は는]| ist| est?) ?{_VALUE}", _is_token


def _library_shapes() -> Iterator[str]:
    for detector in _LIBRARY_DETECTORS:
        module, name = detector.split(".")
        for rule in getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name).denylist:
            # RE2 has neither look-ahead nor counts above 1,000. Both only mark the end, which _REST_OF_TOKEN finds.
            pattern = re.sub(r",\d{4,}\}", ",}", rule.pattern.replace(r"(?!\w)", ""))
            yield f"(?i:{pattern})" if rule.flags & re.IGNORECASE else pattern


def _is_quoted(value: str) -> bool:
    return len(value) > 2 and value[0] + value[-1] in ('""', "''", "``", "“”", "「」")


def _unquoted(value: str) -> str:
    return value[1:-1] if _is_quoted(value) else value


def _always(_name: str, _value: str) -> bool:
    return True


def _is_literal(_name: str, value: str) -> bool:
    """Is this the secret itself, and not a variable, path or placeholder that stands for it?"""
    return not _PLACEHOLDER.match(_unquoted(value)[:200])


def _is_token(name: str, value: str) -> bool:
    bare = _unquoted(value)
    has_digit = any(character.isdigit() for character in bare)
    return _is_literal(name, value) and " " not in bare and len(bare) >= (6 if has_digit else 24)


def _is_named_token(name: str, value: str) -> bool:
    """For layouts that documentation has too, where the value alone must look like a secret."""
    is_like_a_name = re.search(r"[./=]", value) or not re.search(r"\d", value)
    return not is_like_a_name and _is_token(name, value) and _is_assigned_secret(name, value)


def _is_login_password(name: str, value: str) -> bool:
    """After "log in with name /", where a path or another way to log in may also stand."""
    return _is_token(name, value) and not re.search(r"/|^oauth|^auth0|\.[a-z]{2,4}$", value, re.IGNORECASE)


def _is_spoken_password(name: str, value: str) -> bool:
    if not _is_literal(name, value):
        return False
    first_word, *others = value.split()
    return _is_quoted(value) or len(others) > 2 or not _PREDICATE.match(first_word.rstrip("?!):")[:200])


def _is_assigned_secret(left_side: str, value: str) -> bool:
    name = left_side.rstrip(" \t:=>：＝*\"'`\\]")
    if _NAME_OF_SOMETHING_ELSE.search(name[-40:]) or not _is_literal(name, value):
        return False
    is_setting = left_side.endswith("=") and " " not in left_side
    # What follows an environment variable is text, whatever it looks like.
    if _CODE.match(value[:200]) and not (is_setting and name.isupper()):
        return False
    if _PASSWORD_NAME.search(name):
        return is_setting or _is_spoken_password(name, value)
    return _is_token(name, value) or ((name.isupper() or _is_quoted(value)) and len(value) >= 8 and " " not in value)


def _is_random(_name: str, value: str) -> bool:
    """Tell a generated key from a long identifier: it jumps between cases and digits at most of its characters."""
    kinds = [(character.isupper(), character.isdigit()) for character in value if character.isalnum()]
    return len(set(kinds)) == 3 and sum(a != b for a, b in pairwise(kinds)) >= 0.45 * len(kinds)
