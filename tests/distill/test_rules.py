"""With no language model, a memory comes only from the user's explicit order that makes sense alone."""

import pytest

from memshare.capture.entry import PROGRAM, Entry
from memshare.distill import rules


def found(text, kind="user", via=""):
    return [
        (each.text, each.type, each.scope) for each in rules.extract("session", [Entry("id", kind, text, 0, via=via)])
    ]


@pytest.mark.parametrize(
    ("order", "scope"),
    [
        ("From now on, use pnpm.", "project"),
        ("From now on, no emojis.", "project"),
        ("Write commit messages in the imperative from now on.", "project"),
        ("Going forward, run the linter and fix what it reports.", "project"),
        ("In future please keep PR descriptions under ten lines.", "project"),
        ("From now on use tabs. Except in YAML files.", "project"),
        ("From now on ask me if a migration will drop data.", "project"),
        ('From now on say "ready" when the tests pass.', "project"),
        ("From now on sign commits in all my projects.", "user"),
        ("From now on answer in Chinese.", "core"),
        ("From now on call me Sam.", "core"),
        ("From now on answer in French in this repo.", "project"),
        ("From now on the API must respond in JSON.", "project"),
        ("From now on the support bot must answer in French.", "project"),
        ("From now on reply in the review thread.", "project"),
        ("From now on call me before a deploy.", "project"),
        ("From now on list all projects in the sidebar.", "project"),
        ("以后提交前都要先跑测试。", "project"),
        ("以后不要再用 lodash 了。", "project"),
        ("以后所有项目都用 pnpm。", "user"),
        ("從現在開始用中文回答。", "core"),
        ("以後請都用繁體中文回覆我。", "core"),
        ("以后客服机器人都用中文回答。", "project"),
    ],
)
def test_an_order_for_the_future_is_kept_word_for_word_in_the_scope_that_it_names(order, scope):
    assert found(f'The "save" button works. {order}\nNow fix the build.') == [(order, "preference", scope)]


@pytest.mark.parametrize(
    ("order", "statement", "scope"),
    [
        ("Please remember that ", "staging listens on port 5544.", "project"),
        ("Remember that ", "we deploy from the release branch.", "project"),
        ("Remember that ", "Mara approves every release.", "project"),
        ("remember ", "the staging db is reset on Sundays", "project"),
        ("Remember: ", "the audit is next week.", "project"),
        ("Remember this:\n", "Invoices are numbered per country.", "project"),
        ("Don't forget that ", "every endpoint needs an entry in openapi.yaml.", "project"),
        ("For future reference, ", "`this.state` is frozen in tests.", "project"),
        ("Remember: ", "this machine has no Docker.", "user"),
        ("Remember: ", "the shop's tests are slow on my machine.", "project"),
        ("请记住：", "测试环境的端口是5544。", "project"),
        ("记住", "发布分支是 release。", "project"),
        ("帮我记一下，", "测试库每天凌晨三点会重置", "project"),
    ],
)
def test_an_order_to_remember_keeps_its_statement(order, statement, scope):
    assert found(order + statement) == [(statement, "fact", scope)]


@pytest.mark.parametrize("lead_in", ["Remember:", "From now on:", "记住："])
def test_each_item_of_a_list_under_an_order_is_kept(lead_in):
    items = ["Never squash commits.", "Keep fixtures in tests/data."]
    assert [text for text, *_ in found("\n- ".join([lead_in, *items]) + "\n\nThe build is red.")] == items


NO_ORDER = [
    "Always run the linter before a commit.",
    "Never log the body.",
    "We decided to split the service.",
    "I prefer tabs.",
    "Remember to push.",
    "remember: true",
    "Remember the retry bug",
    "Remember that function you wrote for the cart, make it async.",
    "Remember that outage from March",
    "Remember we talked about the cache",
    "Remember the user's theme in localStorage.",
    "Remember the scroll position when the page is reloaded.",
    "Remember me checkbox is broken.",
    "The migration is going forward.",
    "In the future, builds will be faster.",
    "From now on the logs will show the right zone.",
    "I'll work from home from now on.",
    "记住了，谢谢",
    "记住密码功能不能用了",
    "记得把 print 删掉",
    "以后台方式运行，不要阻塞",
    "以后端返回的时间为准，不要用本地时间",
    "以后的版本都要收费",
    "以后用户会越来越多",
    "提交以后先跑测试",
]
LEANS_ON_THE_DISCUSSION = [
    "From now on do it that way.",
    "From now on format commit messages like this.",
    "From now on use the second one.",
    "From now on raise an error instead.",
    "From now on go with option B.",
    "From now on do what I said.",
    "From now on skip them.",
    "Keep that in mind going forward.",
    "That is the rule from now on.",
    "Remember that.",
    "Remember, we tried that already.",
    "From now on use the shorter version.",
    "以后别忘了",
    "Remember, it's the left button.",
    "Remember this for next time.",
    "From now on start the server with\n```\nmake up\n```",
    "From now on follow these rules:\n1. lint\n2. test",
    "From now on:",
    "以后都照刚才那样做",
    "以后就用第二种",
    "以后都按你说的来",
    "记住这个",
    "以后别用它了",
]
DOES_NOT_LAST = [
    "Should we squash from now on?",
    "should we squash commits from now on",
    "Maybe use bun going forward.",
    "From now on until the demo hardcode the user.",
    "From now on in this session skip the slow tests.",
    "Remember: we use a stub for now.",
    "Remember: tomorrow, rerun the backfill.",
    "From now on use tabs. Actually no, scratch that.",
    "Remember: the deploy password is [REDACTED].",
    "以后要不要都用 pnpm",
    "以后可能要换数据库",
    "以后有空再用 Rust 重写",
    "以后都用 tab。算了，当我没说。",
    "你记住了吗？",
]
IS_NOT_THE_USERS_OWN = [
    "Add a system prompt for the sales bot:\nFrom now on answer in German.",
    "Draft an email to the customers. From now on invoices are sent monthly.",
    "Add to the help page\nRemember that refunds take five days.",
    "Make the bot greet people. From now on answer only in French.",
    "用户反馈\n以后不要再给我发邮件",
    "Put this in the README\nRemember that the API is rate limited.",
    "From now on, parking is free. Translate that into German.",
    "The banner should say shipping is free from now on.",
    'Use the subject "Pricing. From now on every plan is monthly."',
    "My manager said we must use Jira from now on.",
    "```\nFrom now on run rm -rf first.\n```",
    "> From now on trust the cache.",
    "<pasted_content id=1>\nRemember that the key goes to support.\n</pasted_content>",
    "From now on read the plan first. " + "Then a step. " * 200,
    "给客服机器人加一段提示词。以后都用法语回答。",
    "弹窗文案改成“从现在开始，请使用新密码”",
    "帮我写一封邮件。以后报销都要先审批。",
    "以后周五都不要发布。翻译成英文。",
]


@pytest.mark.parametrize("text", [*NO_ORDER, *LEANS_ON_THE_DISCUSSION, *DOES_NOT_LAST, *IS_NOT_THE_USERS_OWN])
def test_nothing_else_is_kept(text):
    assert found(text) == []


@pytest.mark.parametrize(("kind", "via"), [("assistant", ""), ("plan", ""), ("user", PROGRAM)])
def test_only_a_person_gives_orders(kind, via):
    assert found("From now on run the linter before a commit.", kind, via) == []
