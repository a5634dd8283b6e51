"""Every pattern over English or Chinese wording, each with samples that it must and must not match.

A cue may rank a text or leave it out. It may not decide that something is done, replaced or somebody's. The two
exceptions are exact: the user's own order to remember, and a statement that repeats another with one value changed.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from memshare.text.terms import simplified, terms


@dataclass(frozen=True)
class Cue:
    english: str
    chinese: str  # In Simplified characters. Traditional text is converted before it is matched.
    matches: tuple[str, ...]
    misses: tuple[str, ...]

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(simplified(text))

    def remove_from(self, text: str) -> str:
        return self._pattern.sub(" ", simplified(text))

    def captured(self, text: str) -> list[tuple[int, int]]:
        """Return the span of the group in each match."""
        return [match.span(match.lastindex or 0) for match in self._pattern.finditer(simplified(text))]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(f"{self.english}|{self.chinese}", re.IGNORECASE)


@dataclass(frozen=True)
class Words:
    """A list of words. It is compared by terms, so it has every form of each."""

    words: str
    matches: tuple[str, ...]
    misses: tuple[str, ...]

    def search(self, text: str) -> bool:
        return not self.terms.isdisjoint(terms(text))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.words))


# What a sentence does in its conversation.

QUESTION = Cue(
    r"\S[?？]\W*$|^(?:(?:what|why|how|where|which|who|when) (?:is|are|was|were|do|does|did|can|should|would|have|has)"
    r"|(?:is|are|was|were) (?:it|there|this|that|we)|(?:do|does|did) (?:we|you|i|it|this|that))\b",
    r"[吗呢]\W*$|是不是|是什么|为什么|来着",
    matches=("Is the cache on?", "why is the build slow", "缓存开了吗", "这是什么"),
    misses=("The cache is on.", "When the build fails, rerun it.", "Do not push.", "缓存开了"),
)
REQUEST = Cue(
    r"^(?:(?:ok(?:ay)?|so|and|also|but|now|then|next|first|yes|yeah|pls|just)\W+)*"
    r"(?:let['’]?s|i(?: want|['’]d like| need) (?:you )?to|help me|fix|add|implement|review|update|check|look|run"
    r"|(?:take|have) a look|create|write|remove|delete|change|rename|refactor|investigate|find|show|tell|give|explain"
    r"|try|rebase|install|commit|push|open|move|make(?! sure)|(?!keep|use|if|when)\w+ (?:it|them)(?: \w+)?(?=\W*$))"
    r"\b(?! (?:is|are|was|were|has|have|means?)\b)"
    r"|\b(?:(?:can|could|would|should) (?:you|we)|you can|we (?:need to|should|could)|maybe|please)\b",
    r"^(?:[请帮把]|能不能|麻烦|看[看一下]|怎么)",
    matches=("Fix the login page.", "ok, now add a test", "Could you rename it", "帮我改一下登录页"),
    misses=("Review is on Fridays.", "The login page is cached.", "登录页有缓存"),
)
NARRATION = Cue(
    r"^(?:(?:now|ok(?:ay)?|good|great|perfect|first|next|then|so|and)\W+)*"
    r"(?:let me|let['’]?s|i['’]ll|i will|i['’]m going to|i (?:also )?need to|i should|i see\W*$|want me to)"
    r"|^i['’]m (?:now |also |first |\w+ly )?(?!seeing|getting|finding|noticing|hitting|missing|assuming)\w+ing\b"
    r"|^now\b[^.]*:$",
    r"^(?:让我|现在我?来|我来|我先)",
    matches=("Let me check the tests.", "I'm running the linter.", "Now the handler:", "让我看看"),
    misses=("I'm seeing two inserts for each order.", "The handler is slow.", "处理器很慢"),
)
DENIAL = Cue(
    r"\bI (?:do not|don['’]t|can['’]?t|cannot|could not|couldn['’]t|did not|didn['’]t|was unable to) "
    r"(?:(?:have|see|find) (?:any(?:thing)?|a|that|this|access to|enough)\b[^.]{0,40}?"
    r"\b(?:records?|memor(?:y|ies)|information|context|notes?|history|conversations?|sessions?)|recall|remember)\b"
    r"|\b(?:I have|there(?: is|['’]s)) no (?:record|memory|recollection|information)\b"
    r"|\bnothing in (?:my|our) (?:memory|notes)",
    r"(?:没有|找不到|没找到|查不到)[^。]{0,20}(?:记录|记忆|信息|印象)|我不记得",
    matches=("I don't have any record of that.", "I have no memory of it.", "我没有相关的记录"),
    misses=("I can't find the config file.", "The table has no records.", "我找不到这个文件"),
)
OBJECTION = Cue(
    r"^(?:(?:no|nope|nah)\s*[,.!—-]|no (?:that|it|we|i|don|use|not)\b|wrong\b|not quite|not that|stop\b"
    r"|don['’]?t (?:do|use)\b|(?:revert|undo|scrap) (?:that|it|this)|we (?:won['’]t|can['’]t)\b"
    r"|(?:actually|wait)\W.{0,60}\b(?:instead|not|don['’]?t)\b"
    r"|(?:\w+\W+){0,3}(?:(?:that|this|it)(?:['’]s| is| was)(?: still)? (?:wrong|incorrect|not (?:right|true|correct"
    r"|it|the))|(?:did|does)(?: not|n['’]?t) (?:work|help|fix)|still (?:fail|broken|happen|the same)))"
    r"|\bI was wrong\b|\bmy (?:mistake|error|bad)\b|\bI (?:misread|misdiagnosed|misunderstood|got that wrong)"
    r"|\b(?:earlier|previous|original|first) \w+ was (?:wrong|incorrect)|^correction\b|\bscratch that\b",
    r"^(?:不对|不是|不行|错了|不[，,]|别这样|还是(?:不行|失败|报错))|我(?:之前|刚才)?(?:说|搞|弄|判断)错了|更正",
    matches=("No, that index exists.", "it still fails", "I was wrong about the lock.", "不对，索引已经有了"),
    misses=("No tests cover the parser.", "Now add a total.", "不同的用户看到不同的页面"),
)
RULE = Cue(
    r"\b(?:always|never|must|only|do not|don['’]?t|without|keep|leave|avoid|instead|make sure|from now on"
    r"|no (?:more|new)|before (?:you|each|every|\w+ing)|stick to|has to|have to)\b",
    r"不要|不得|不能|别|必须|禁止|一律|永远|以后|只能|保持|之前先",
    matches=("Don't touch docs/.", "Keep it working on Python 3.9.", "Lint before you commit.", "不要改文档"),
    misses=("Add partial refunds.", "Why is it slow?", "加一个退款接口"),
)
OPEN = Cue(
    r"\bstill (?:needs?|open|to (?:do|be)|ha(?:s|ve) to|missing|pending|fail(?:s|ing)?|broken)\b"
    r"|(?:\bnot|n['’]t) (?:\w+ ){0,3}yet\b|\b(?:remains? (?:open|to be)|left to do|next step is|what remains is)\b",
    r"还没|尚未|还需要?|仍需|还差",
    matches=("The export still needs a refund column.", "That isn't tested yet.", "导出还没做"),
    misses=("The export still works.", "It needs Python 3.11.", "导出已经做完"),
)
OPEN_LABEL = Cue(
    r"^[#*\s]*(?:what(?:['’]s| is) )?(?:still (?:open|to do|missing|pending)|open(?: items| questions| points)?"
    r"|next(?: steps?| up)?|remaining(?: work| items| steps| tasks)?|to-?dos?|to do|not (?:yet )?done(?: yet)?"
    r"|left(?: to do)?|outstanding|follow-?ups?|pending|unfinished)[*\s]*(?::[*\s]*|$)",
    r"^[#*\s]*(?:下一步|接下来|待办|待完成|未完成|剩余(?:工作)?|还剩)[*\s]*(?:[:：][*\s]*|$)",
    matches=("Still to do:", "## Next steps", "**Open:** the export", "下一步：写测试"),
    misses=("Open the file.", "Next, I fixed the parser.", "下一步骤已经完成"),
)
PRONOUN = Cue(
    r"\b(?:it|its|they|them|their|he|she|him|her)\b",
    r"它|他们|她",
    matches=("Raise an error for it.", "把它删掉"),
    misses=("Raise an error.", "其他分支"),
)
POINTING = Cue(
    r"\b(?:this|these|those)\b(?! (?:project|repo|repository|codebase|team|machine|laptop|computer)\b)"
    r"|^that\b|\b(?:do|like|use|for|with|of|about|to|in|on|keep|avoid|skip|follow|apply) that\b"
    r"|\bthat\b(?=\s*(?:[.,!]|$|(?:one|way|approach|again|for|in|to)\b))|\b(?:above|below|following)\b(?! \d)"
    r"|\bthe (?:former|latter|(?<!in the )same(?! \w+ (?:as|for|in|on)\b)|other"
    r"|(?:first|second|rest)(?=\W*$)|\w+ ones?)\b"
    r"|\bthe (?:first|second|new|old|\w+er) (?:way|approach|option|format|style|version|method)\b"
    r"|\b(?:option|approach|plan|variant) \w\b|\bdo so\b|\b(?:instead|there|already|as before)\W*$"
    r"|\b(?:what|as|like|how) (?:I|we|you) (?:just )?(?:said|did|told|wrote|showed|discussed|agreed|suggested)\b"
    r"|\byour (?:suggest|propos|approach|idea|way|version)",
    r"[这那](?!个?(?:项目|专案|仓库)|台)|上面|下面|上述|如下|以上(?=[的内几])|刚[才刚]|[前后]者|第.[个种]|照[旧此]|一样\W*$|方案\s?\w\W|[你我]说的",
    matches=("That is how it has to behave.", "Go with option B.", "Format messages like this.", "就这样做"),
    misses=(
        "Use tabs in this project.",
        "Say that the build is red.",
        "Keep files below 400 lines.",
        "这个项目用 pnpm",
    ),
)
UNFINISHED = Cue(
    r"(?:[:,(…]|\.\.\.|\b(?:an|and|because|but|or|that|the|with|before|after|to|for|in|of|is|are|use|when|if))\s*$",
    r"(?:[：，、用是]|忘了。?)\s*$",
    matches=("The export failed because", "Start the server with", "注意以下几点："),
    misses=("Know what the flag is for.", "Use pnpm", "测试用 pytest"),
)
PROSE = Cue(
    r"\w[.!]$|\b(?:the|is|are|was|has|must|should|needs?|uses?|fails?|only|not|never|always|because|when|before|after)\b",
    r"[\u3400-\u9fff]",
    matches=("git hooks are installed by lefthook", "Thumbnails come from imagemagick.", "测试用 pytest"),
    misses=("docker compose restart gateway", "git add ."),
)

# The user's order to remember.

FORGET = Cue(
    r"(?<!n't )(?<!n’t )(?<!not )\bforget\b|\b(?:erase|memshare|memories|(?:your|from|that|this) memory)\b",
    r"(?<![别要])忘|记忆",
    matches=("Forget my diagnosis.", "take that out of your memory", "忘掉那个地址", "从记忆里删掉"),
    misses=("Don't forget the tests.", "Fix the memory leak.", "别忘了测试"),
)
_LEAD_IN = (
    r"^(?:[-*•] +)?(?:(?:please|pls|also|and|but|ok(?:ay)?|oh|btw|by the way|so|no|yes|thanks|just|actually|note"
    r"|important|one more thing)\W+)*"
)
_CHINESE_LEAD_IN = (
    r"^(?:[-*•] +)?(?:(?:好的?|对了|还有|注意|不对|谢谢)[，,：:]\s*|另外[，,]?|请你?|帮我|你要|一定要|麻烦)*"
)
# "Remember" also asks for a feature, or recalls an event. With no comma or colon, an order goes on with a whole clause.
_CLAUSE = (
    r"(?:always|never|(?:we|I|you) (?!\w+ed\b|had|did|saw|were|was|spoke|said|told)\w+|we (?:decided|agreed)"
    r"|(?:(?!when|where|how|what|which|that|if|to|me|we|you|I)\b[^\s,]+ ){1,6}"
    r"(?:is|are|has|have|must|should|can|cannot|does|do|only|never|always|use|need|run|live|go|goes"
    r"|(?:use|need|run|live|listen|require|take|expire|deploy|work)s)(?:n['’]?t)?)\b"
)
_AN_EVENT = (
    r"(?!the|in|on|if|when|for|every|here)\w+ (?:we|you|I)\b|(?:\w+ ){0,2}(?:bug|issue|error|problem|time|thing|outage"
    r"|function|test|number|value) (?:we|you|I|in|from|with|about|where|when|on|for)\b"
)
REMEMBER = Cue(
    _LEAD_IN + r"(?:(?:remember|don['’]?t forget|keep in mind)"
    r"(?:(?: this)?(?: for (?:later|next time|the future))?\s*(?:[:,]|[-—] )\s*"
    rf"| to (?=always|never)| that (?!{_AN_EVENT})(?=\S+ \S+ \S)| (?={_CLAUSE}))"
    r"|(?:for future reference|note for (?:later|future) sessions|(?:save|add) this to (?:your )?memory)\s*[:,]\s*)",
    _CHINESE_LEAD_IN + r"记(?:住|一下|下来)(?:一?点|啊|哦|了(?=[：:]))?"
    r"(?:\s*[，,：:]\s*|\s*(?![了密账登]|我(?![们的喜不习]))(?=[^，,。]*(?:[是在叫要别不都只a-z\d]|用(?!户)|必须)))",
    matches=("Remember that staging listens on 4100.", "Please remember: we use pnpm.", "請記住：測試用 pytest"),
    misses=(
        *("Remember to rerun the job.", "Remember that bug we had", "Remember the user's choice in a cookie."),
        *("I remember that bug.", "记住了，谢谢", "记住密码功能不能用"),
    ),
)
FROM_NOW_ON = Cue(
    _LEAD_IN + r"(?:from (?:now|here) on(?: out)?|going forward(?! (?:in|to|from|and|is|with|works)\b)"
    r"|in (?:the )?future(?=,? (?:please|always|never|don['’]?t|do not|use)\b))\b"
    r"|(?<!\bis )(?<!\bare )(?<!\bnot )\b(?:from now on|going forward)(?=(?:,? please)?[.!\s]*$)",
    _CHINESE_LEAD_IN + r"(?:以后|今后|往后|从现在(?:开始|起)|从今[以往]后|从今天(?:开始|起))(?![的台端者缀面再])"
    r"(?=.*(?:[都请要别先只写加放跑]|用(?![得户])|一律|必须|记得|统一|禁止|不[许准再得]|叫我))",
    matches=("From now on use pnpm.", "Use tabs going forward.", "以后提交信息用英文"),
    misses=(
        *("In the future, tests will be faster.", "Going forward in the list is slow.", "Always use pnpm."),
        *("以后再说", "以后台方式运行，不要阻塞", "以后的版本都会支持"),
    ),
)
HEDGE = Cue(
    r"\b(?:maybe|perhaps|probably|might|hope(?:fully)?|I (?:think|guess|wonder|doubt|believe)|not sure|just kidding"
    r"|for (?:now|the moment)|today|right now|temporar\w+)\b|^(?:until|what if|suppose|will|would|should|can|could)\b"
    r"|, (?:right|no|correct)\W*$",
    r"也许|可能|或许|大概|估计|希望|说不定|暂时|今天|有空|有时间|再[说看找聊]|等[下会]|^(?:要是|万一)|要不要|能不能|[对是好]吧\W*$|怎么",
    matches=("maybe we drop Redis", "Use a stub for now.", "可能要换数据库"),
    misses=("Use a stub in tests.", "Ask me if a test fails.", "会话都存在 Redis"),
)
REPORT = Cue(
    r"^(?!we\b|you\b)(?:(?:\S+ ){1,4}(?:will|won['’]t|would)\b|\w+['’]ll\b)|^if .*(?:happens|breaks|fails)\W*$"
    r"|^you are an?\b|\b(?:said|says|wrote|(?:should|must) (?:say|read)|seems?|looks like)\b",
    r"(?<![开机学体])会(?![话议员])|就[知好能有方]|(?:[他她们]|老板|客户|同事|经理)说",
    matches=("the logs will be shorter", "My manager said we use Jira", "用户都会收到通知"),
    misses=("we will use pnpm", "ask me if a migration will drop data", "会话都存在 Redis"),
)
QUALIFIER = Cue(
    r"^(?:except|unless|but|only|apart from|other than|the (?:only )?exception)\b",
    r"^(?:除了|除非|但|不过|只有)|[除例]外\W*$",
    matches=("Except in YAML files.", "YAML 文件除外。"),
    misses=("Exceptions are logged.", "删除旧文件。"),
)
RETRACTION = Cue(
    r"\b(?:scratch that|never ?mind|just kidding|jk|(?:forget|ignore|disregard) (?:that|it|what I)|on second thought"
    r"|actually,? (?:no|don['’]?t)|no,? wait|wait,? no)\b",
    r"算了|当我没说|开玩笑|^不对",
    matches=("Actually no, keep spaces.", "算了，还是用空格"),
    misses=("No tests cover it.", "计算结果不对"),
)
DICTATION = Cue(
    r"\b(?:translate|proofread|rephrase|reword|paraphrase|dictat\w+|the following|verbatim|word for word|grammar"
    r"|(?:should|must|to|that|which) (?:say|read)s?|says|said|saying|wrote|writes|(?:chat)?bot|persona|tip|faq)\b"
    r"|\b(?:write|draft|compose|send|post|add|put|append|insert|paste|set|change|update|create|make)\b.{0,40}"
    r"\b(?:this|these|e-?mail|announcement|letter|note|notice|memo|message|banner|prompt|tooltip|text|copy|line"
    r"|sentence|paragraph|readme|changelog|\w+\.(?:md|txt))\b",
    r"翻译|翻成|润色|文案|机器人|提示[词语]|[写发拟].{0,12}(?:邮件|公告|通知|消息)|(?:写|加|放)[进到入在].{0,20}(?:文档|文件|页面|README|\.md)"
    r"|(?:[他她们]|老板|客户|同事|经理)说|写着|如下|以下|下面",
    matches=(
        "Draft an email to the team.",
        "Translate that into German.",
        "The banner should say so.",
        "写一封邮件给客户",
    ),
    misses=("Fix the login page.", "Add a test.", "修一下登录页"),
)
NEXT_SESSION = Cue(
    r"\b(?:next (?:session|time we)|tomorrow|when (?:we|you|I) (?:resume|come back|pick this up))\b",
    r"下次|下一次会话|明天",
    matches=("Next session, rerun the backfill.", "下次先重跑回填"),
    misses=("The next page is empty.", "下面的测试很慢"),
)
EVERY_PROJECT = Cue(
    r"\b(?:(?:in|across) (?:all|every|any)(?: of)?(?: my| our)?|(?:for|on) all(?: of)? (?:my|our)|across) "
    r"(?:projects?|repos?|repositor(?:y|ies))\b(?! (?:page|list|view|card|table))",
    r"(?:^|[在，,])我?的?(?:所有|任何|每个)的?(?:项目|仓库)[里中]?[都一，,]",
    matches=("Use tabs in all my projects.", "所有项目都用 pnpm"),
    misses=("List all projects in the sidebar.", "首页要列出所有项目"),
)
THIS_PROJECT = Cue(
    r"\bthis (?:project|repo|codebase)",
    r"(?:这个?|本)(?:项目|仓库)",
    matches=("Answer in French in this repo.", "本项目用 pnpm"),
    misses=("Answer in French.", "项目很多"),
)
THIS_MACHINE = Cue(
    r"(?<!from )(?<!to )\b(?:this|my|the user['’]s) (?:machine|laptop|computer|mac(?:book)?|pc|workstation)\b",
    r"(?:这台|我的|本)(?:机器|电脑|笔记本)|本机",
    matches=("This machine has no Docker.", "本机没有 Docker"),
    misses=("Deploy from my laptop.", "机器学习"),
)
_LANGUAGE = (
    "(?:simplified |traditional |british |american )?(?:english|chinese|mandarin|cantonese|japanese|korean|spanish"
    "|french|german|italian|portuguese|russian|dutch|polish|turkish|arabic|hindi|vietnamese)"
)
_CHINESE_LANGUAGE = "(?:[繁简]体)?[中英日韩法德俄][文语]"
HOW_TO_ADDRESS = Cue(
    r"^(?:(?:please|always|only) )*(?:(?:answer|reply|respond|talk|speak)(?: to)?(?: me)?(?: only)?(?: in)? "
    rf"{_LANGUAGE}(?: only| please)?\W*$|(?:call me|address me as) (?-i:[A-Z])"
    r"|keep your (?:answers|replies|responses)\b)",
    rf"^[请都你只一律]*(?:用{_CHINESE_LANGUAGE}来?(?:[跟和]我)?(?:回答|回复|交流|说话)我?\W*$|叫我[^，,]{{1,6}}$)",
    matches=("answer in Chinese.", "call me Sam", "请用中文回答"),
    misses=("The bot must answer in French.", "reply in the thread", "call me before a deploy", "机器人用中文回答"),
)

# The parts of a statement. A group holds a value: something of which the statement's subject can have only one.

NEGATION = Cue(
    r"\b(?:not|no|never|without|stop|avoid|dont|cannot)\b|n['’]t\b",
    r"[不勿没]|(?<![级类区识分特性个])别|禁止|避免",
    matches=("Never use eval.", "Don't push.", "不要用 eval"),
    misses=("Use notes.", "日志级别是 INFO"),
)
ONE_OF_SEVERAL = Cue(
    r"^(?:an?|one|some)\b|\b(?:also|too|another|either|or|e\.g|for example|such as|can|may|support(?:s|ed)?"
    r"|allow(?:s|ed)?|if|when(?:ever)?|unless|wh(?:ere|ile|ose|ich|at)|there|was|were|took"
    r"|\w+ed (?:after|in|at|for) \d)\b",
    r"^[这那]是|也|还|或|之一|另一|一个|比如|例如|可以|支持|允许|如果|要是|当|的话|(?<![超小])时(?![间区长])|花了|用了",
    matches=("A flaky test is test_cart.", "If the status is 404, retry.", "如果状态码是 404 就重试"),
    misses=("The port is 4100.", "超时时间是 30 秒"),
)
FILLER = Cue(
    r"^(?-i:a|an|the|please|always|now)$",
    r"^[请的了吧]$",
    matches=("please", "请"),
    misses=("A", "theme", "跑"),
)
_NUMBER = r"`?v?\d(?:[\d.,:]*\d)?"
_NAME = r"(?:`[^`]+`|(?=[!-~]*\d|[!-~]+[./_][!-~]|/|(?-i:[A-Z]))(?:[!-+\--~]|,\d)+)"  # So, no ordinary word.
SETTING = Cue(
    rf"(?:\b(?:is(?: now)?(?: at)?|defaults to|(?:set|pinned) to|^set(?: \S+){{1,4}}? to) "
    rf"|\s`?(?:--[\w-]+|(?-i:[A-Z][A-Z_\d]+))=|^[\w.]+ ?= ?(?=\S+$))({_NAME})"
    rf"|\b(?:uses?|requires|runs(?: on)?|is(?: now)? on|listens (?:on|at))(?: [a-z.]+)? ({_NUMBER}`?)(?![\w-])",
    rf"(?:是|(?<![因作成行])为|设成) ?({_NAME})(?![!-~]|[^，,]*的)"
    rf"|(?:监听|跑在|运行在|用) ?(?:端口|[a-z.]+)? ?({_NUMBER})(?= ?端口|$)",
    matches=("The database is MySQL", "Staging runs on port 4100", "Set the limit to 50", "端口是3100"),
    misses=("The build is slow", "Port 3100 is reserved", "Add dist/ to .gitignore", "Restart worker 2", "重启 2 号机"),
)
QUANTITY = Cue(
    rf"(?<=\s)({_NUMBER} ?(?:%|ms|s|[kmgt]b|(?:second|minute|hour|day|week|month|year|time|space|character|column|line"
    r"|worker|thread|connection|attempt|approval|retrie)s?))(?=$|,| (?:for|of|in|per|a|before|after|with|on|to|by)\b)"
    r"|\bat (\d\d?:\d\d|\d\d? ?[ap]m)\b",
    r"(?<![第\d])((?:\d+|[一二两三四五六七八九十]+) ?(?:毫秒|秒|分钟|个?小时|天|周|个月|次|个空格|个字符))(?![的前后])",
    matches=("Tokens expire after 30 minutes", "Indent with 4 spaces", "Backups run at 02:00", "日志保留30天"),
    misses=("The 30 day plan is free", "Test with Python 3.11", "第3次发布"),
)
CHOICE = Cue(
    r"\buses? ([!-~]+) (?=(?:for|as|to) (?!(?:this|all|every|any)\b))"
    rf"|^(?:answer|reply|respond|talk|speak|write)\b.* ({_LANGUAGE})\b|^call me ((?-i:[A-Z])\w+)$",
    rf"用 ?({_CHINESE_LANGUAGE})|用 ?([a-z][!-~]*) ?(?=来|[做作存跑写]|安装|管理|构建|打包|格式化|部署)",
    matches=("Use pnpm for installs", "Write comments in English", "用中文回答", "用 pnpm 安装依赖"),
    misses=("Use pnpm", "Use ruff in this project", "用户需要登录", "用 pnpm"),
)
BEFORE_ACTION = Cue(
    r"\bbefore (?:(?:you|we|I|each|every|any|a|an|the) )*(\w+(?: an? (?:PR|pull request))?)",
    r"(提交|推送|合并|发布|部署|上线)(?:代码)?[之以]?前",
    matches=("Lint before you commit.", "提交之前先跑测试"),
    misses=("That was fixed before.", "之前提交过"),
)

# What a prompt asks about.

THE_PAST = Cue(
    r"\b(?:did(?:n['’]?t)? (?:we|i)|(?:why|when|how|what) (?:did|had) you|why (?:do|don['’]t|are|were) we"
    r"|(?:have|had)(?:n['’]?t)? we (?:ever |already )?\w+(?:ed|en)|remind me|do you (?:remember|recall)"
    r"|we (?:decided|discussed|talked about|chose|agreed|settled)|last (?:time|week|month|session)"
    r"|(?:earlier|previous) (?:session|conversation)|the other day|what was (?:the|that|our)|which session)\b",
    r"(?:^|[，。？\s我你们咱])(?:之前|以前)|上次|当时|当初|来着|还记得|记不记得|记得.*[吗么？?]",
    matches=("Why did we drop Redis?", "What was the port?", "我们之前为什么不用 Redis", "你记得端口是多少吗"),
    misses=("Drop Redis.", "Lint before you commit.", "提交之前先跑测试", "记得给接口加上测试"),
)
WHY = Cue(
    r"\bwhy\b(?! (?:did|do|have|are|would|don['’]?t) you\b| not\b)|\bwhat(?:['’]s| is| are)\b.{1,60} for\W*$"
    r"|\b(?:reason|rationale|purpose) (?:for|of|behind)\b|\bon purpose\b|\bintended\b|\bdeliberate",
    r"为什么|为何|为啥|原因|故意|有意",
    matches=("Why does it retry twice?", "What is this flag for?", "Is that on purpose?", "为什么要重试两次"),
    misses=("Why did you delete it?", "Add a flag for retries.", "加一个重试"),
)
PROBLEM = Cue(
    r"\b(?:bugs?|fail(?:s|ed|ing|ure)?|crash\w*|panics?|hangs?|leaks?|broken?|wrong(?:ly)?|incorrect\w*|regress\w+"
    r"|raises|throws|can(?:not|['’]t)|rejects|refuses|(?:does|is|are|do)(?: not|n['’]t)|no longer|any ?more"
    r"|used to|instead of|should (?:be|have|return|give)|expected|traceback)\b|(?:error|exception)\b",
    r"报错|出错|失败|崩溃|异常|卡住|泄[漏露]|不对|不正确|不工作|应该是|有问题",
    matches=("parse() crashes on an empty line", "It gives 2.67 instead of 2.68.", "导出的时候报错"),
    misses=("Rename parse() to read().", "Add a test for it.", "加一个导出功能"),
)
WHERE_WORK_STANDS = Cue(
    r"\bwhere (?:did|had|have|do) (?:we|i|you) (?:leave|left|stop|stopped|get to|got to|end up|stand)\b"
    r"|\bwhere (?:were we|was i|are we)\b(?! \w+ing)|\bwhere (?:we|i|you) (?:left|stopped)\b"
    r"|\bwhere (?:do|does)(?= .{1,40} stand\b)|\bcatch me up\b|\bbring me up to (?:speed|date)\b"
    r"|\bwhat(?:['’]?s| is| are| was)?(?: \w+)? (?:still (?:open|left|to do|outstanding|pending|unfinished)"
    r"|(?:left|remain(?:s|ing))(?= to| on| for| here|\W*$)|outstanding|unfinished)\b"
    r"|\b(?:what(?:['’]?s| is| are)|any(?:thing)?)(?: the| still)? open(?: items| tasks| points| work"
    r"|(?= on| here|\W*$))"
    r"|\bwhat(?:['’]?s| is) the (?:status|state) of (?=(?:this|the|my|our) (?:branch|pr|pull request|work)\b|pr\b|#\d)"
    r"|\bwhat (?:were we|was i) (?:doing|working on|in the middle of)\b",
    r"(?:做|干|写|改|进行|进展|弄|搞|聊|说)到(?:哪|什么)|还(?:有|剩)下?(?:什么|哪些|啥)(?:事|任务|工作)?(?:没|要做|[？?]|$)"
    r"|进[度展](?:如何|怎么?样)|手头.{0,4}(?:什么|哪些|啥)",
    matches=("Where did we leave off?", "What is still open?", "What was I in the middle of?", "上次做到哪了"),
    misses=("Where are we storing the token?", "What is open source?", "Open the file.", "做一个登录页"),
)
EVERY_BRANCH = Cue(
    r"\b(?:(?:other|all|any|every|which)(?: of)?(?: my| our| the)? branch(?:es)?|my branches|in the middle of)\b",
    r"(?:其他|其它|别的|所有|哪些|各个)的?分支|手头",
    matches=("anything open on my other branches?", "其他分支还有什么没做"),
    misses=("What is open on this branch?", "这个分支做到哪了"),
)
WHAT_WAS_DONE = Cue(
    r"\bwhat (?:did|have|had) (?:we|i|you) (?:do|done|work(?:ed)? on|get done|got done|finish(?:ed)?|ship(?:ped)?"
    r"|accomplish(?:ed)?|been (?:doing|working on))\b|\bwhat (?:were we|was i) (?:doing|working on)\b"
    r"|\b(?:recap|summari[sz]e|remind me(?: of)?) (?:what (?:we|i) (?:did|worked on)|(?:our|my|the) work)\b"
    r"|\bwhat (?:got|was) done\b",
    r"(?:做|干|忙|完成)[了过]些?(?:什么|啥|哪些)",
    matches=("What did we do yesterday?", "昨天做了什么"),
    misses=("What did we decide?", "做一个登录页"),
)
LAST_TIME = Cue(
    r"\b(?:last|previous) (?:time|session)\b",
    r"上一?[次回]",
    matches=("What did we do last time?", "上次做了什么"),
    misses=("The last test fails.", "上面的代码"),
)
HOW_TO_RUN = Cue(
    r"\bhow (?:(?:do|did|can|should|would) (?:i|we|you)|to) (?:usually |normally )?(?:run|start|launch|execute|invoke"
    r"|(?=build|compile|test|lint|format|deploy|release|migrate|seed|(?:re)?generate|type.?check|install))"
    r"|\bhow (?:is|are)(?= .{1,40} (?:run|built|started|deployed)\b)"
    r"|\b(?:what|which)(?:['’]s| is| was)?(?: the)?(?= (?:\w+ )?command\b)",
    r"(?:怎么|怎样|如何)(?:在本地|才能)?(?:跑|运行|执行|(?=启动|构建|编译|部署|测试|格式化|打包))|(?:什么|哪个|哪条)命令|命令是",
    matches=("How do I run the browser tests?", "What's the deploy command?", "怎么跑测试"),
    misses=("How do I reverse a list?", "Run the tests.", "怎么反转链表"),
)
A_PROJECT = Cue(
    r"\b(?:project|repo(?:sitory)?|codebase)\b|\.\./",
    r"项目|仓库|那边",
    matches=("as in the billing repo", "billing 那边"),
    misses=("the billing page", "billing 页面"),
)

# The days that a question can name, each under the words that `--since` takes for it.
_WEEKDAYS = dict(zip("monday tuesday wednesday thursday friday saturday sunday".split(), "一二三四五六日", strict=True))
DAYS = {
    "yesterday": Cue(r"\byesterday\b|\blast night\b", "昨[天晚日]", ("yesterday", "昨天"), ("today",)),
    "today": Cue(r"\btoday\b|\bthis (?:morning|afternoon)\b", "今[天早]", ("this morning", "今天"), ("this test",)),
    "1w": Cue(
        r"\b(?:(?:this|last|past) week|recently|lately|last few days)\b",
        "[这本上]个?(?:周|星期)(?![一二三四五六日])|最近",
        ("last week", "最近"),
        ("weekly", "上周五"),
    ),
    **{
        name: Cue(rf"\b{name}\b", f"(?:周|星期){day}", (name, f"周{day}"), ("周末",)) for name, day in _WEEKDAYS.items()
    },
}

# The words that name no subject.

STEERING = Words(
    """yeah yep yup nope nah sure fine good great nice cool perfect awesome thanks thank thx sorry right wrong
    correct exactly agree agreed sounds looks lgtm makes sense go ahead proceed continue carry keep going next now
    wait stop hold never mind nevermind try retry run rerun redo undo revert apply fix commit push ship merge pr
    open create change changes one two three first second third last option step rest way thing things stuff work
    works worked working still instead actually maybe well hmm oh ah hi hello hey think like want need see look
    check take use leave skip finish back everything anything something else b c
    sí si vale sigue adelante continúa continua continuar gracias por favor sim pode obrigado oui ouais vas
    continuez merci accord il te vous plaît ja nein mach weiter bitte danke sì vai avanti grazie evet devam et tamam
    tiếp tục đi
    да нет давай дальше продолжай продолжи пожалуйста спасибо хорошо हाँ हां आगे बढ़ो जारी रखें रखो ठीक है نعم تابع شكرا""",
    matches=("looks good", "давай"),
    misses=("the parser",),
)
UNSPACED_STEERING = Cue(  # Japanese, Korean and Thai take the place of English. Kanji are simplified too.
    "はい|いいえ|うん|続け(?:て|る)|进めて|やって|それで|もう一度|ください|下さい|お愿いします|ありがとう(?:ございます)?|どうぞ|了解です"
    "|계속|진행|주세요|해줘|좋아요|감사합니다|고마워|[네응예해]|ต่อ(?:ไป|เลย)?|ทำ|ใช่|ครับ|ค่ะ|ขอบคุณ",
    "好的|可以|继续|提交|推送|合并|代码|谢谢|问题|不对|不行|不用|等等|一下|看看|试试|重试|运行|执行|开始|停止|撤销|回去|这样|那样|"
    "这么|那么|第.个|第.种|方案|下一步|一次|然后|帮我|没有|明白|知道|收到|同意|修改|还是|你好|按照|就是|"
    "[好行对是嗯哦啊呀吧吗呢了的就再先都也请你我这那个做改跑来去办把并用没说按不]",
    matches=("はい", "繼續"),
    misses=("缓存",),
)
# "Review the changes in this branch" is like a hundred old requests, and about none of them.
CHORES = Words(
    """review branch diff conflict rebase main master onto comment address pull request current state latest local
    uncommitted staged description short give resolve update again quick thorough sure feedback new meaningful""",
    matches=("Resolve the conflicts.",),
    misses=("the parser",),
)
PUBLISHING = Words("commit push ship merge pr 提交 推送 合并", matches=("push it", "提交"), misses=("go on",))
VAGUE = Words(
    """add after because before between call every first get give keep make need new next now old one per put run
    said set still take thing time two under until way without work
    always never use user prefer decide 因为 所以 之前 之后 需要 不要 必须""",
    matches=("We need it.", "因为"),
    misses=("the parser",),
)
