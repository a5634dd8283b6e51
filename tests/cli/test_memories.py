import re
import shutil

import pytest

from tests.support.transcript import days_ago

OLD, NEW = "The Quokkaworks contract renews in March.", "The renewal with the marsupial people is in June."


def test_a_memory_has_a_history_and_survives_a_lost_index(common):
    project = common.project()
    old = common.remember(project, OLD, "--type", "decision", "--pin")
    assert common.remember(project, OLD.lower().rstrip(".")) == old
    new = common.remember(project, NEW, "--replaces", old)
    common.run("server", "stop")
    shutil.rmtree(common.data / "index")

    [memory] = common.report("list", cwd=project)
    assert (memory["id"], memory["type"], memory["pinned"], memory["status"]) == (new, "decision", True, "active")
    assert [each["status"] for each in common.report("list", "--all", cwd=project)] == ["superseded", "active"]
    shown = common.report("show", old)
    assert (shown["superseded_by"], shown["history"][-1]["action"]) == (new, "superseded")
    assert OLD in common.run("show", new).stdout
    assert not common.report("unpin", new)["pinned"]
    common.settle()
    found = common.report("search", "Quokkaworks", cwd=project)
    assert [each["text"] for each in found if each["kind"] == "memory"] == [NEW]


def test_a_secret_is_masked_and_text_stays_text(common):
    project = common.project()
    assert "masked" in common.run("remember", "--force \x1b[2J needs DB_PASSWORD=hunter2hunter2", cwd=project).stdout
    assert common.files_holding("hunter2") == []
    assert "--force \\x1b[2J" in common.run("list", cwd=project).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["remember", " "], "empty"),
        (["remember", "<private>mine</private>"], "private"),
        (["remember", "x" * 100_000], "64,000"),
        (["remember", "x", "--replaces", "mzzzzzz"], "Nothing has the id"),
        (["pin", "p123456"], "not the id of a memory"),
    ],
)
def test_bad_input_is_refused_in_one_line(common, arguments, cause):
    done = common.run(*arguments, check=False)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (1, 1, True)


def test_a_memory_of_another_project_or_scope_cannot_be_replaced_or_overridden(common):
    project = common.project()
    id = common.remember(project, "The logo is teal.")
    assert "belongs to" in common.run("remember", "No.", "--replaces", id, cwd=common.project(), check=False).stderr
    assert "only a user memory" in common.run("remember", "No.", "--overrides", id, cwd=project, check=False).stderr
    assert common.listed(project, "--all") == ["The logo is teal."]


def test_forgetting_a_memory_takes_its_history_and_sources_and_spares_its_neighbour(installed):
    box, project = installed, installed.project()
    reply = f"{OLD} I will keep that in mind for the planning of the first quarter."
    box.converse(
        project, f"Remember: {OLD} Remember: Never push to main.", reply, "The logo is teal.", when=days_ago(1)
    )
    box.run("distill")
    [old] = [memory["id"] for memory in box.report("list", cwd=project) if memory["text"] == OLD]
    assert box.report("show", old)["sources"][0]["quote"] == f"Remember: {OLD}"
    assert box.report("forget", box.remember(project, NEW, "--replaces", old))["memories"] == 2
    for command in ("ingest", "distill", "reindex"):
        assert box.files_holding("quokka") + box.files_holding("marsupial") == []
        box.run(command)
    assert box.listed(project, "--all") == ["Never push to main."]
    assert "The logo is teal." in box.found(project, "logo")


@pytest.mark.parametrize("how", ["passage", "matching", "session", "project"])
def test_forgetting_conversation_takes_the_memories_made_from_it(installed, how):
    box, project, other = installed, installed.project(), installed.project()
    session = box.converse(project, f"Remember: {OLD}")
    box.remember(other, "The logo is teal.")
    box.run("distill")
    [passage] = [each["id"] for each in box.report("search", "Quokkaworks", cwd=project) if each["kind"] == "passage"]
    forms = {"matching": ["--matching", "quokkaworks"], "session": ["--session", session], "project": ["--project"]}
    box.run("forget", *forms.get(how, [passage]), "--yes", cwd=project)
    assert box.files_holding("quokka") == []
    assert box.listed(other) == ["The logo is teal."]


def test_the_list_is_filtered_by_type_and_scope(installed):
    box, project = installed, installed.project()
    box.run("remember", "The", "logo", "is", "teal.", cwd=project)
    box.remember(project, "We chose Postgres.", "--type", "decision")
    box.remember(project, "Answer briefly.", "--scope", "user")

    def listed(*options):
        return [memory["text"] for memory in box.report("list", *options, cwd=project)]

    assert listed("--type", "fact", "--type", "preference") == ["Answer briefly.", "The logo is teal."]
    assert listed("--scope", "project", "--type", "decision") == ["We chose Postgres."]
    assert "No memory of that kind" in box.run("list", "--scope", "core", cwd=project).stdout


def test_search_says_which_matches_are_weak(installed):
    box, project = installed, installed.project()
    box.remember(project, "The staging database listens on port 5544.")
    box.remember(project, "The logo on the staging site is teal.")
    said = box.run("search", "staging database port", "--since", "last week", cwd=project).stdout
    assert re.search(r"5544.\n.*teal.\n +↳ a weak match\n\Z", said)
    assert "all weak" in box.run("search", "teal paint for wooden fences", cwd=project).stdout


def test_explain_gives_the_block_and_plain_reasons(common):
    project, prompt = common.project(), "which port does the staging database listen on?"
    assert "would get nothing" in common.run("search", "--explain", "yes", cwd=project).stdout
    common.remember(project, "The staging database listens on port 5544.")
    said = common.run("search", "--explain", prompt, cwd=project).stdout
    assert common.recall(project, prompt) in said
    assert ("Something said earlier" in said, "↳ given" in said) == (True, True)
    assert not re.search(r"bias|wordiness|gate|\d\.\d\d", said)


def test_explain_looks_in_other_projects_only_if_asked_to(installed):
    box, shop, blog = installed, installed.project("shop"), installed.project("blog")
    box.remember(shop, fact := "The staging database listens on port 5544.")
    command = "search", "--explain", "which port does the staging database listen on?"
    [found] = box.report(*command, "--all-projects", cwd=blog)
    assert (found["text"], found["project"], found["injected"]) == (fact, str(shop), True)
    assert "if all projects were linked" in box.run(*command, "--all-projects", cwd=blog).stdout
    assert (box.report(*command, cwd=blog), box.recall(blog, command[2])) == ([], "")
