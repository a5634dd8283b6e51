"""Every pattern over English or Chinese wording, each with samples that it must and must not match.

A cue may rank a text or leave it out. It may not decide that something is done, replaced or somebody's. The two
exceptions are exact: the user's own order to remember, and a statement that repeats another with one value changed.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from memshare.text.terms import simplified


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

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(f"{self.english}|{self.chinese}", re.IGNORECASE)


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
LEANING = Cue(
    r"^(?:it|they|that|these|those|he|she)\b|\b(?:it|them|above|below|the (?:former|latter|same|other one))\b"
    r"|\b(?:this|these|those)\b(?! (?:project|repo|repository|codebase|team|machine|laptop|computer)\b)"
    r"|\bthat\b(?=\s*(?:[.,!]|$|one|way|approach|again|for|in|to))|\b(?:option|approach) \w\b|\bdo so\b",
    r"[这那](?!个?(?:项目|专案|仓库)|台)|它|上面|下面|刚才|第.[个种]",
    matches=("Raise an error for it.", "That is how it has to behave.", "Go with option B.", "就这样做"),
    misses=("Use tabs in this project.", "Say that the build is red.", "这个项目用 pnpm"),
)

# The user's order to remember.

FORGET = Cue(
    r"(?<!n't )(?<!n’t )(?<!not )\bforget\b|\b(?:erase|memshare|memories|(?:your|from|that|this) memory)\b",
    r"(?<![别要])忘|记忆",
    matches=("Forget my diagnosis.", "take that out of your memory", "忘掉那个地址", "从记忆里删掉"),
    misses=("Don't forget the tests.", "Fix the memory leak.", "别忘了测试"),
)
REMEMBER = Cue(
    r"^(?:(?:please|also|and|ok(?:ay)?|oh|btw|so)\W+)*(?:remember(?: this)?(?:\s*[:,]\s*|\s+that\s+|\s+to\s+(?=always"
    r"|never)|\s+(?=(?:we|our|i|my|the|always|never)\b))|for future reference\s*[:,]\s*)",
    r"^(?:好的?[，,]|另外[，,]?|请|帮我)*记(?:住|一下)[了啊]?\s*[，,：:]?\s*",
    matches=("Remember that staging is on port 4100.", "Please remember: we use pnpm.", "請記住：測試用 pytest"),
    misses=("Remember to rerun the job.", "Remember when it broke?", "I remember that bug.", "我记住了"),
)
FROM_NOW_ON = Cue(
    r"^(?:(?:please|also|and|but|ok(?:ay)?|oh|btw|so|no|yes|thanks)\W+)*(?:from (?:now|here) on"
    r"|going forward(?! (?:in|to|from|and|is)\b)|in (?:the )?future(?=,| always| never))\b"
    r"(?!,? (?:we|I) (?:might|may|could|want|will want))|\b(?:from now on|going forward)\W*$",
    r"^(?:好的?[，,]|另外[，,]?|请)*(?:以后|今后|从现在[开起]始?|从今以后|从今天[开起]始?)(?!再|可能|也许|有空|看|说|如果|要是|会)",
    matches=("From now on use pnpm.", "Use tabs going forward.", "以后提交信息用英文"),
    misses=("In the future we might drop it.", "Going forward in the list is slow.", "Always use pnpm.", "以后再说"),
)
NEXT_SESSION = Cue(
    r"\b(?:next (?:session|time we)|tomorrow|when (?:we|you|I) (?:resume|come back|pick this up))\b",
    r"下次|下一次会话|明天",
    matches=("Next session, rerun the backfill.", "下次先重跑回填"),
    misses=("The next page is empty.", "下面的测试很慢"),
)
EVERY_PROJECT = Cue(
    r"\b(?:(?:all|every|any)(?: of)?(?: my| our)? (?:projects?|repos?|repositor)|across (?:projects|repos))",
    r"(?:所有|任何|每个)的?(?:项目|仓库)",
    matches=("Use tabs in all my projects.", "所有项目都用 pnpm"),
    misses=("Run all the tests.", "所有测试都要跑"),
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
HOW_TO_ADDRESS = Cue(
    r"\b(?:(?:answer|reply|respond|talk|speak)(?: to)? me|(?:answer|reply|respond) in|call me|address me"
    r"|your (?:answers|replies|responses|tone))\b",
    r"[文语]来?(?:回答|回复|交流)|回答我|回复我|叫我",
    matches=("From now on answer in Chinese.", "以后请用中文回答"),
    misses=("The API must respond within a second.", "接口要返回中文"),
)

# The parts of a statement.

NEGATION = Cue(
    r"\b(?:not|no|never|without|stop|avoid|dont)\b|n['’]t\b",
    r"[不别勿没]|禁止",
    matches=("Never use eval.", "Don't push.", "不要用 eval"),
    misses=("Use notes.", "用 pnpm"),
)
FILLER = Cue(
    r"\b(?:(?-i:^A|a)|an|the|please|just|really|always)\b",
    r"[请的了吧]",
    matches=("Please run the tests.", "请跑测试"),
    misses=("Service A runs tests.", "跑测试"),
)
BEFORE_VALUE = Cue(
    r"(?:\b(?:is|are|to|at|port|version|(?:answer|reply|respond)(?: me)? in)|[=:])\W*$",
    r"(?:[是为]|端口|版本)\W*$",
    matches=("The time-out is ", "Staging runs on port ", "超时是"),
    misses=("Restart worker ", "The bug is in ", "重启服务"),
)
BEFORE_CHOICE = Cue(
    r"\buses?\W*$",
    r"用\W*$",
    matches=("From now on use ", "以后用"),
    misses=("The user ", "用户"),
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
