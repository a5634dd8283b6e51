"""The commits that a prompt brings, with and without the embedding model."""

import pytest

from memshare.recall import recall
from memshare.settings import Settings
from tests.support import git as repositories
from tests.support.in_process import InProcess
from tests.support.sandbox import CACHE
from tests.support.work import Session

REASON = (
    "Round half to even in the invoice total\n\nRounding half up made the monthly total drift by a few cents against "
    "the bank's statement, because every tie went the same way. Accounting requires banker's rounding here."
)
SLUG = (
    "Keep Chinese characters in slugs\n\nDropping all but ASCII gave every Chinese title an empty slug, so their pages "
    "collided at one address."
)
PIN = "fix(deps): pin urllib3 (#41)\n\nVersion 2 breaks the proxy."
OTHERS = {
    "cart.py": ("add_item", "Merge equal items in the cart\n\nThe same product was listed twice after a reload."),
    "mail.py": ("send_receipt", "Send receipts in the background\n\nThe checkout waited for the mail server."),
    "login.py": ("check_password", "Compare password hashes in constant time\n\nThe time gave the prefix away."),
    "jobs.py": ("run", "Give each job a time limit\n\nOne stuck export blocked the whole queue."),
}


def code(name, body):
    return f"def {name}(value):\n    return {body}\n"


def fill(machine):
    git = repositories.start(machine)
    git.commit("Add invoices", {"pay/invoice.py": code("round_total", "half_up(value)")}, 90)
    git.commit(REASON, {"pay/invoice.py": code("round_total", "half_even(value)")}, 80, author="teammate")
    git.commit("simplify", {"pay/invoice.py": code("round_total", "half_up(value)")}, 70)
    git.commit(SLUG, {"urls.py": code("slugify", "value")}, 60)
    for path, (name, message) in OTHERS.items():
        git.commit(message, {path: code(name, "value")}, 50)
    git.commit(PIN, {"requirements.txt": "urllib3<2"}, 40)
    git.commit("Tidy the readme", {"README": ""}, 30)
    repositories.read(machine)
    return git


@pytest.fixture(scope="module", params=["none", pytest.param(Settings.model, marks=pytest.mark.model)])
def shop(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("commits")
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "none":
            request.getfixturevalue("model")
        patch.setenv("HOME", str(root))
        patch.setenv("XDG_CACHE_HOME", str(CACHE))
        with InProcess(root, request.param) as machine:
            fill(machine)
            yield machine


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("round_total is wrong: the monthly total is a few cents off the bank's statement.", REASON),
        ("Why does `round_total` round ties the way it does?", REASON),
        ("The invoice total drifts by some cents every month. Is there a bug in pay/invoice.py?", REASON),
        ('File "pay/invoice.py", line 2, in round_total\nAssertionError: the invoice total is off by a cent', REASON),
        ("round_total gives wrong results", REASON),
        ("round_total 算出来的金额和银行对不上，有问题", REASON),
        ("Why does slugify keep Chinese characters?", SLUG),
        ("Change slugify() to drop all characters but ASCII, so that Chinese titles get a plain slug.", SLUG),
        ("Why did we round half to even in the invoice total?", REASON),
        ("Why did we send receipts in the background?", OTHERS["mail.py"][1]),
        ("Why have we pinned urllib3?", PIN),
    ],
)
def test_a_prompt_about_some_code_brings_the_commit_that_explains_it(shop, prompt, reason):
    lines = shop.recall("shop", prompt).splitlines()[2:-1]
    assert [reason.replace("\n\n", " ⏎ ") in line for line in lines] == [True]


def test_the_line_has_the_author_and_the_file_and_is_given_once(shop):
    question = "Why does round_total round the invoice total like this?"
    told = shop.recall("shop", question, "once")
    assert (" by teammate] Round half" in told, "(It changed pay/invoice.py.)" in told) == (True, True)
    assert shop.recall("shop", question, "once") == shop.recall("blog", question) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "commit this",
        "Add a docstring to round_total.",
        "Rename send_receipt to mail_receipt.",
        "Format pay/invoice.py.",
        "The run failed, please try again.",
        "Why is the sky blue?",
        "Pin urllib3.",
        "Why did we pin numpy?",
        "Why did we tidy the readme?",
        "Why does the login page ask for a PIN, and could the docs mention urllib3?",
        "Why did you edit cart.py?",
        "parse_coupon crashes on an empty string.",
    ],
)
def test_a_prompt_that_history_does_not_bear_on_brings_none(shop, prompt):
    assert shop.recall("shop", prompt) == ""


def test_beside_a_language_model_only_a_named_commit_or_one_of_the_named_code_is_given(shop):
    context = shop.scheduled()

    def told(prompt):
        situation = context.situation(context.project(shop.folder("shop")))
        return recall.for_prompt(situation, prompt, only_sure=True).block.text

    assert "Round half" in told("Why does round_total use banker's rounding for the invoice total?")
    assert "breaks the proxy" in told("Why did we pin urllib3?")
    assert told("Why does the monthly invoice total use banker's rounding?") == ""


def test_a_commit_of_the_running_session_is_not_told_back_and_none_is_a_rule(dev):
    with Session(dev, days_ago=85) as session:
        session.turn("Look at the invoices.", "I have.")
    fill(dev).commit("Always rebase\n\nFrom now on, never merge. Remember that.")
    question = "Why does round_total round the invoice total like this?"
    assert "Round half" not in dev.recall("shop", question, session.id)
    assert "Round half" in dev.recall("shop", question)
    dev.distill()
    assert (dev.active(), dev.hook("subagent", "shop", None, agent_id="helper")) == ([], "")
