"""Find secrets that have no name, by their place in a URL, a command line or a call."""

import re
from collections.abc import Iterator
from functools import lru_cache

from memshare.privacy.redact import values
from memshare.privacy.redact.values import Shape, Span

_REACH = 400  # How far from the start of a command its secret may start.

_ARGUMENTS = r"(?:[^\n|;&]|&(?!&)|\\\r?\n)*?"  # Within one command, which may be continued on further lines.
_OPTIONS = r"(?: -\S+)*"
_USER = r"""["']?[\w.@\\/${}-]*"""
_STRING = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w.$]+)"""
# The word that starts a command, what stands between it and the secret, and the least telling shape that is masked.
_PLACES = [
    # Tools, with the flag or the position in which each takes a password.
    ("curl|wget|etcdctl", rf"{_ARGUMENTS}\s(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]){_USER}:", Shape.ORDINARY),
    ("curl", rf"""{_ARGUMENTS}\s(?:-u|--user) ["']?(?=[\w-]+:)""", Shape.RANDOM),
    ("https?|xh|ab|hey", rf"{_ARGUMENTS}\s(?:-[aA]|--auth)[ =]{_USER}:", Shape.PLAIN),
    (r"mysql\w*|mariadb|7za?|rar|unrar", rf"{_ARGUMENTS}\s-p(?=\S)", Shape.ORDINARY),
    (r"login|sshpass|mongo\w*|cqlsh|cypher-shell|useradd", rf"{_ARGUMENTS}\s-p[ =]?", Shape.PLAIN),
    (r"sqlcmd|bcp|isql|zip|unzip|ipmitool|mosquitto_\w+", rf"{_ARGUMENTS}\s-P ?", Shape.PLAIN),
    (r"ldap\w+|security", rf"{_ARGUMENTS}\s-w ", Shape.PLAIN),
    ("redis-cli|valkey-cli", rf"{_ARGUMENTS}\s-a ", Shape.ORDINARY),
    ("ssh-keygen", rf"{_ARGUMENTS}\s-[NP] ", Shape.PLAIN),
    ("openssl", rf"{_ARGUMENTS}\s(?:-k |-K |pass:|passwd{_OPTIONS} )", Shape.PLAIN),
    ("smbclient|rpcclient|lftp", rf"{_ARGUMENTS}\s-[uU] {_USER}[%,]", Shape.PLAIN),
    ("sqlplus|expdp|impdp|rman|thin|conn|connect", rf"{_OPTIONS}[ :]\w+/(?=\S+@|\S+ as sys)", Shape.PLAIN),
    (r"(?<!\.)htpasswd", rf" -\w*(?:nb|bn)\w*{_OPTIONS} \S+ | -(?!\w*n)\w*b\w*{_OPTIONS} \S+ \S+ ", Shape.PLAIN),
    ("add_user|change_password|authenticate_user|wpa_passphrase|net user", rf" (?:{_STRING}|\S+) ", Shape.PLAIN),
    ("mc", r" (?:alias set|config host add) \S+ \S+ \S+ ", Shape.PLAIN),
    ("ConvertTo-SecureString", r" (?:-String )?", Shape.PLAIN),
    ("machine", r" \S+\s+login \S+\s+password ", Shape.ORDINARY),  # .netrc
    ("net use", r"(?: [A-Z]:)? \S+(?: /user:\S+)? (?!/)", Shape.PLAIN),
    ("xfreerdp", rf"{_ARGUMENTS}\s/p:", Shape.PLAIN),
    (r"snmp\w+", rf"{_ARGUMENTS}\s-[cAX] ", Shape.PLAIN),
    ("secrets? set", rf"{_ARGUMENTS}\s(?:-b|--body|--value)[ =]", Shape.PLAIN),
    ("AUTH", r" (?:[a-z]+ )?", Shape.ODD),  # Redis
    ("login|unseal", "[ =]", Shape.RANDOM),
    # Standard input.
    ("kinit|login|sudo", rf"{_ARGUMENTS}<<< ?", Shape.PLAIN),
    ("echo|printf", rf"""{_OPTIONS} ["']?\w+:(?=[^\n|]+\| *(?:sudo )?chpasswd)""", Shape.PLAIN),
    (
        "echo|printf",
        rf"{_OPTIONS} (?:'%s' )?(?=[^\n|:]+\|[^\n|]*(?:sudo -S|-stdin|-with-token|kinit|secret))",
        Shape.PLAIN,
    ),
    # SQL.
    ("identified|IDENTIFIED", r"(?i: (?:with \w+ )?by )(?=['\"]|\S+;)", Shape.PLAIN),
    # Any command that is given a user.
    ("-[uUl]|--user(?:name)?", rf"[ =]{_ARGUMENTS}\s-(?:p|P|w|pw) ", Shape.ODD),
    # Calls.
    (
        r"[A-Z][A-Za-z]{0,30}(?:Auth|Credentials?)|(?:basic_?)?[Aa]uth|login|authenticate",
        rf"(?: ?[=:] ?)?[(\[]{_STRING}, *(?=[\"'])",
        Shape.PLAIN,
    ),
    ("getConnection|mysqli(?:_connect)?|PDO", rf"\({_STRING},\s*{_STRING},\s*(?=[\"'])", Shape.PLAIN),
    ("createHmac|jwt.(?:sign|verify|encode|decode)", rf"\((?:{_STRING}|\{{[^}}]*\}}), *(?=[\"'])", Shape.PLAIN),
    # log in with name / x
    (
        r"[Ll]og(?:ged)?[ -]?[io]n|[Ss]ign[ -]?in|[Cc]red(?:ential)?s|[Aa]ccount|[账帐賬帳][号號户戶]",
        r"(?:(?: \w+){0,3}?(?: with| as| is| are|:)? |[\u4e00-\u9fff：: /]{0,6})`?[A-Za-z][\w.@+-]*`?(?: / |[/:](?!/))",
        Shape.ODD,
    ),
]
_START = re.compile(rf"(?<![\w-])(?:{'|'.join(start for start, _, _ in _PLACES)})(?![\w-])", re.ASCII)

# Patterns whose first group is the secret, and the least telling shape that is masked.
_ADDRESSES = [
    (re.compile(r"://[^\s/:]{0,100}:([^\s/]{1,300}|(?!\d+/)[^\s@]{1,300})@(?=[\w\[$<{%/-])"), Shape.ORDINARY),
    (re.compile(r"://([\w.-]{16,300})(?::[\w-]{0,20})?@"), Shape.RANDOM),
    (re.compile(r":(?<=\w:)([^\s:]{1,100})@(?:tcp\(|unix\(|[(/]|[\w.-]{1,100}:\d)"), Shape.PLAIN),  # With no scheme.
    (re.compile(r":(?:5\d{3}|6432|\*):[\w*-]{1,64}:[\w.*-]{1,64}:(\S{1,100})(?!\S)"), Shape.PLAIN),  # .pgpass
    # The id of a web session is its secret. A UUID is more likely the id of a conversation or a job.
    (
        re.compile(r"(?:sess(?:ion)?(?:[Ii]d)?|SESS(?:ION)?ID|sid|appid|\?code|&code)=(?![\w-]*-\w{4}-)([\w%.-]{16,})"),
        Shape.RANDOM,
    ),
]
_COOKIES = re.compile(r"""(?:[Cc]ookie["']?[:=]| --cookie| -b) *["']?([\w.-]{1,64}=[^\n"'`]{1,4000})""")


def find(text: str) -> Iterator[Span]:
    """Yield the spans of secrets that can be recognised only by their place."""
    yield from _in_commands(text)
    for pattern, least in _ADDRESSES:
        yield from (match.span(1) for match in pattern.finditer(text) if _is_secret(match[1], least))
    for header in _COOKIES.finditer(text):
        for cookie in re.finditer(r"=([^\s;]+)", header[1]):
            if values.shape(cookie[1]) >= Shape.ODD:
                yield header.start(1) + cookie.start(1), header.start(1) + cookie.end(1)


def _in_commands(text: str) -> Iterator[Span]:
    """Go from the last command to the first, so that each is read only up to the next of its name."""
    next_start: dict[str, int] = {}
    for word in reversed(list(_START.finditer(text))):
        end = min(word.end() + _REACH, next_start.get(word[0], len(text)))
        next_start[word[0]] = word.end()
        for between, least in _rules_for(word[0]):
            link = between.match(text, word.end(), end)
            if link and (value := values.read(text, link.end())) and _is_secret(value.text, least):
                yield value.span


@lru_cache(maxsize=256)
def _rules_for(word: str) -> list[tuple[re.Pattern[str], Shape]]:
    return [(re.compile(between), least) for start, between, least in _PLACES if re.fullmatch(start, word)]


def _is_secret(value: str, least: Shape) -> bool:
    """Judge a value in a secret's place, where a port, the next flag or a manual's "password" may stand too."""
    is_port_or_flag = re.fullmatch(r"\d{1,5}|[\d.]+(?::\d+)+(?:/\w+)?|--?[a-z-]+", value)
    is_example = value.lower() in ("password", "pass", "passwd", "pwd", "pw", "secret", "token")
    return not (is_port_or_flag or is_example) and values.shape(value) >= least
