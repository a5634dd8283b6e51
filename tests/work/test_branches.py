"""What git says of a branch: what is done, whether it was merged, and what has changed since."""

from pathlib import Path

import pytest

from tests.support.git import Git, start
from tests.support.work import Session

GOAL, OPEN = "Add partial refunds to the payments API.", "The ledger export needs a refund column"


def work(dev, git, branch="refunds", days_ago=9, goal=GOAL, **options):
    """A session that makes a branch, commits to it twice, and leaves something open."""
    git("checkout", "-b", branch, "main")
    with Session(dev, branch, days_ago, **options) as session:
        session.turn(goal)
        for step in ("Start", "Finish"):
            session.edit(f"{branch}/{step}.py")
            git.commit(f"{step} {branch}", {f"{branch}/{step}.py": f"{step}\n"}, at=session.clock)
        session.reply(f"It is in place.\n\nStill to do:\n- {OPEN}")
    return session


def line(text, name):
    return next((each.removeprefix(f"- {name}: ") for each in text.splitlines() if each.startswith(f"- {name}: ")), "")


def open_work(dev, project="shop", all_projects=False):
    arguments = dict.fromkeys(("since", "until", "branch")) | {"all_projects": all_projects, "only_open": True}
    return dev.call("timeline", folder=dev.folder(project), **arguments)


def merge(git, how, branch="refunds", into="main"):
    git("checkout", into)
    if how != "fast-forward":
        git.commit("Paint the logo", {"logo.svg": how}, 5)
    if how == "rebase":
        git("cherry-pick", f"{into}..{branch}")
    else:
        git("merge", {"merge": "--no-ff", "squash": "--squash", "fast-forward": "--ff-only"}[how], branch)
    git.commit("Land it (#41)")
    git.commit("Change it again", {f"{branch}/Start.py": "later\n"})


def test_done_has_the_commits_as_they_are_now_whoever_made_them(dev, git):
    work(dev, git)
    git.commit("refunds: accept an amount", None, 8, "--amend")
    git.commit("Regenerate the client", {"client.py": ""}, 7, author="robot")
    done = line(dev.briefing("shop"), "done")
    assert done == "Start refunds; refunds: accept an amount; Regenerate the client"


def test_on_a_shared_branch_done_has_only_the_users_commits_of_that_session(dev, git):
    git.commit("Long before", days_ago=20)
    with Session(dev, "main", 9) as session:
        session.turn("Cut the release.")
        session.run("./release.sh")
        git.commit("Release 1.2", at=session.clock)
        git.commit("A teammate's fix", at=session.clock, author="teammate")
        session.reply("It is released.")
    assert line(dev.briefing("shop"), "done") == "Release 1.2"


@pytest.mark.parametrize("how", ["merge", "squash", "rebase", "fast-forward"])
def test_merged_work_is_not_open(dev, git, how):
    work(dev, git)
    with Session(dev, "refunds", 8) as session:
        session.turn("Get it merged.", "The pull request is ready.")
    assert [entry["branch"] for entry in open_work(dev)] == ["refunds"]
    merge(git, how)
    assert open_work(dev) == []
    assert OPEN not in dev.briefing("shop") + dev.recall("shop", "What was I in the middle of?")
    git("checkout", "refunds")
    assert "That branch has since been merged" in dev.briefing("shop")
    assert OPEN not in dev.briefing("shop")


@pytest.mark.parametrize("base", ["origin/main", "upstream/main", "origin/next"])
def test_work_is_merged_once_a_remotes_base_has_it(dev, git, base):
    work(dev, git)
    git("checkout", "-b", "theirs", "main")
    merge(git, "squash", into="theirs")
    git("update-ref", f"refs/remotes/{base}", "theirs")
    git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/{base}")
    assert open_work(dev) == []


@pytest.mark.parametrize("then", ["a commit", "an edit"])
def test_work_that_goes_on_after_a_merge_is_open(dev, git, then):
    work(dev, git)
    merge(git, "squash")
    git("checkout", "refunds")
    with Session(dev, "refunds") as session:
        session.turn("Now add the column.")
        session.edit("ledger.py")
    git.commit("Add the column", {"ledger.py": "1"}) if then == "a commit" else Path(dev.shop, "ledger.py").touch()
    assert [entry["branch"] for entry in open_work(dev)] == ["refunds"]


@pytest.mark.parametrize("has_reflog", [True, False])
def test_a_branch_with_no_commit_yet_is_not_merged(dev, git, has_reflog):
    git("config", "core.logAllRefUpdates", has_reflog)
    git("checkout", "-b", "refunds")
    with Session(dev, "refunds") as session:
        session.turn(GOAL, f"Here is the plan.\n\nNext steps:\n- {OPEN}")
    assert OPEN in line(dev.briefing("shop"), "open")


def test_a_default_branch_of_any_name_is_never_merged(dev, git):
    git("checkout", "-b", "unstable")
    with Session(dev, "unstable") as session:
        session.turn(GOAL, f"It is in place.\n\nStill to do:\n- {OPEN}")
    git("update-ref", "refs/remotes/origin/unstable", git.commit("Accept an amount"))
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/unstable")
    assert OPEN in line(dev.briefing("shop"), "open")


def test_a_deleted_branch_is_not_open_and_says_so_when_asked_for(dev, git):
    work(dev, git)
    git("checkout", "main")
    git("branch", "-D", "refunds")
    assert (open_work(dev), OPEN in dev.briefing("shop")) == ([], False)
    answer = dev.recall("shop", "What is still open on refunds?")
    assert ("has since been deleted" in answer, OPEN in answer) == (True, False)


def test_the_briefing_says_what_has_landed_since_and_how_much_is_in_the_same_files(dev, git):
    git("checkout", "-b", "theirs")
    git.commit("Fix the export", {"refunds/Other.py": "", "refunds/Start.py": "Start\n"}, 12, author="teammate")
    work(dev, git)
    assert line(dev.briefing("shop"), "since then") == ""
    git("checkout", "main")
    git.commit("Paint the logo", {"logo.svg": ""}, 5)
    git("merge", "--no-ff", "theirs")
    git("checkout", "refunds")
    landed = "2 commits landed on main, 1 of them in the files of this work, lastly “Fix the export” by teammate."
    assert line(dev.briefing("shop"), "since then") == landed

    git("rebase", "main")
    assert line(dev.briefing("shop"), "since then") == landed
    git.commit("Address the review", {"notes": ""}, author="teammate")
    own = "1 commit landed on refunds, lastly “Address the review” by teammate."
    assert line(dev.briefing("shop"), "since then") == f"{own} {landed}"


def test_with_commits_switched_off_no_message_is_given_and_a_merge_is_still_seen(dev, git):
    dev.configure(read_commits=False)
    work(dev, git)
    git.commit("Address the review")
    briefing = dev.briefing("shop")
    assert (line(briefing, "done"), line(briefing, "since then")) == ("", "1 commit landed on refunds.")
    merge(git, "merge")
    assert open_work(dev) == []


def test_all_open_work_is_listed_with_its_worktree_and_the_files_names(dev, git):
    work(dev, git, "logo", 12, "Swap the logo in the header.")
    merge(git, "squash", "logo")
    work(dev, git, "search", 11, "Debounce the search box.")
    git("checkout", "main")
    git("worktree", "add", "--detach", tree := dev.root / "second")
    session = work(dev, Git(tree), project="second")
    work(dev, start(dev, "blog"), "post", 10, "Write the launch post.", project="blog")

    listed = [(each["branch"], each["worktree"], each["files"], each["open"]) for each in open_work(dev)]
    assert listed == [
        ("search", None, ["search/Start.py", "search/Finish.py"], [OPEN]),
        ("refunds", str(tree), ["refunds/Start.py", "refunds/Finish.py"], [OPEN]),
    ]
    assert dev.call("show", id=session.id)["files"] == listed[1][2]
    assert open_work(dev, "second") == open_work(dev)
    assert [each["branch"] for each in open_work(dev, all_projects=True)] == ["search", "post", "refunds"]
    for told in (dev.briefing("shop"), dev.recall("shop", "What was I in the middle of?")):
        assert [text in told for text in (GOAL, str(tree), "Debounce", "Swap the", "launch")] == [1, 1, 1, 0, 0]
    assert "Where the work on branch refunds stands" in dev.briefing("second")


def test_a_session_on_two_branches_gives_each_its_own_files(dev):
    with Session(dev) as session:
        for session.branch in ("refunds", "logo", "refunds"):
            session.turn(f"Work on the {session.branch} module.")
            session.edit(f"{session.branch}.py")
    assert {each["branch"]: each["files"] for each in open_work(dev)} == {
        "refunds": ["refunds.py"],
        "logo": ["logo.py"],
    }
