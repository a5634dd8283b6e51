"""The ways in which a value follows its name. Each pattern matches from the name's end to the value's start."""

import re

_CLOSE = r"""(?:\\?["'`])?[\])*]{0,2}"""
_TYPE = (
    r"(?:\??: *&?(?:'static )?[A-Za-z\[][\w.\[\]<>|? ]{0,30}?"
    r"| (?:[Aa]s )?(?i:string|n?varchar\(\d+\))|\[\w*\]| \{ get;[\w; ]*\})"
)
_REMARK = r" ?[(\[（][^\n()\[\]]{1,30}[)\]）]"
_SIGN = r"(?::[=-]|[!=]==?|=>|[?+|]{0,2}=|<-|->|[→›»…：＝]|:(?![:?])|\|\||\?[?:])"
# A line break, and what a log, a diff or a listing puts at the start of the next line.
_BREAK = r"[ \t]*\\?\r?\n(?:[\w.-]+ +\| |[+>-](?= )| *\d+[:→|\t])?[ \t]*"
# What may stand right before the value: a scheme, a variable whose default it is, a conversion, a string's prefix.
_WRAPPER = (
    r"""(?:["'`]?(?:(?i:bearer|basic|token|bot|api-?key|splunk|ssws) +(?=\S{8})|\$\{[\w.]+(?::[-=]?(?!\?)|-))"""
    r"""|(?:new )?(?:[\w.:]*(?:[Ss]tr|[Ss]ecret|[Ss]ome|from|byte|encode|\.of)\w*|\[\]byte)\((?=b?["'])"""
    r"""|Field\((?:default=)?|<!\[CDATA\[|\*\* ?|(?:[brLN@]|\[ ?)(?=["'])){0,2}"""
)

# password = x, "password": "x", password: str = "x", Password [None]: x
ASSIGNMENT = re.compile(rf"{_CLOSE}(?:{_TYPE}(?= *=)|{_REMARK})?[ \t]*{_SIGN}[ \t]*{_WRAPPER}")

# <password>x</password>, a property list's entry, a part of a multipart form
ELEMENT = re.compile(
    rf"""(?:["']|(?: \w+="[^"]*")*)>\s*{_WRAPPER}(?=[^<\n]+\s*<[/\]])"""
    r"""|</key>\s*<string>|"(?:\r?\n){2}(?=\S+(?:$|\r?\n))"""
)

# name: DB_PASSWORD, and a little later, before the next name, value: x
VALUE_FIELD = re.compile(
    r"""(?:["']|</name>)?(?:(?!\b(?i:name|key)\b|[}<])[\s\S]){0,90}?"""
    r"""(?:\b(?i:(?:parameter)?value|default)["']? *[:=] *| --(?:value|body|secret-string)[ =]| -b |<value>)"""
)

# setPassword("x"), define("PASSWORD", "x"), getenv("PASSWORD") or "x", field("password").fill("x")
ARGUMENT = re.compile(
    rf"""(?:["']\]?,\s*(?:default=)?|[({{]|["']?[\])]* or |[\]"')]{{0,3}}\.\w+\(){_WRAPPER}(?=["'])"""
)

# password:⏎ x
NEXT_LINE = re.compile(
    rf"(?!\)){_CLOSE} ?(?:[:=：]|is:?|是：?|如下[:：]?)(?: [|>(][+-]?)?{_BREAK}(?:```\w*\n|- |\n)?{_WRAPPER}"
)

# the password for staging is now x, 密码改成了 x
SENTENCE = re.compile(
    r"[`*]*(?: (?:for|of|to|on|in|at|from|I|we|you)(?: [\w.'’@/:`-]+){1,6}?| instead)??"
    r"(?:(?:['’]s| is| was| are| ist| est?| (?:will|should|must)(?: now)? be| has been| remains)"
    r"(?: (?:now|still|just|actually|currently|simply|always))?(?: (?:set|changed|reset|rotated|updated) to)?:?"
    r"|(?: (?:set|changed|reset|rotated|updated|back))? to| as|:) +"
    r"|[ \t]*[\u4e00-\u9fff]{0,6}?(?<![不否])(?:(?:[是为為成填はが는]|[改换換]回|用)了?[:：]?|[:：](?!\?))[ \t]*"
)

# --password x, | password | x |, 密码x
SPACE = re.compile(rf"[`*]*(?:[ \t]+\\\n)?(?:[ \t\u3000]+(?:[|│—–-] +)?|(?<![ -~])){_WRAPPER}")

# What leads up to a value further along the sentence: it asks for a password, just type x
LEAD = re.compile(
    r"(?:(?:\b(?:is|was|it['’]?s|use|try|type|enter|with|be|now|one)|(?:set|changed?|reset)(?: it)? to|[:=,—–]| -) +"
    r"""|[是为為成用：，] ?|\s(?=[`"“]))(?=[!-~“])"""
)
