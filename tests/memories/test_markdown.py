import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memshare.home import Home
from memshare.memories import markdown, markdown_format, unread
from memshare.store.database import Database
from memshare.store.ids import make_id
from memshare.store.kinds import TYPES
from memshare.store.memories import Memories, Memory

ANTS, BEES, CATS = "Ants are small.", "蜜蜂会飞。", "Cats sleep all day."


class Files:
    def __init__(self, home):
        self.home, self.memories = home, Memories(Database(home))
        self.sync = markdown.Markdown(home, self.memories).sync
        self.user, self.core = home.memories / "user.md", home.memories / "core.md"

    def add(self, text, scope="user", project=""):
        self.memories.add(Memory(make_id("m", text), text, scope, project, "fact", 1e9, "model"), "model")
        self.sync()

    def save(self, content, path=None):
        (path or self.user).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.sync()

    def line(self, text):
        return next(line for line in self.user.read_text().splitlines(keepends=True) if text in line)

    def current(self):
        return {memory.text for memory in self.memories.select("status = 'active'")}

    def of(self, text):
        return self.memories.find(make_id("m", text))


@pytest.fixture
def files(home):
    files = Files(home)
    files.add(ANTS)
    files.add(BEES)
    return files


def test_editing_adding_and_deleting(files):
    edited = files.user.read_text().replace("small", "tiny").replace(files.line(BEES), "")
    files.save(f"{edited}- {CATS}\n")
    assert files.current() == {"Ants are tiny.", CATS}
    assert (files.of(ANTS).text, files.of(BEES).status) == ("Ants are tiny.", "archived")
    assert "<!-- m" in files.line(CATS)
    assert BEES not in files.user.read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_moving_to_another_file_keeps_the_memory_whichever_is_saved_first(files, order):
    line = files.line(ANTS)
    saves = [(files.user.read_text().replace(line, ""), files.user), (files.core.read_text() + line, files.core)]
    for content, path in saves[::order]:
        files.save(content, path)
    assert (files.of(ANTS).scope, files.current()) == ("core", {ANTS, BEES})


def test_a_heading_sets_the_type_and_history_retires(files):
    line = files.line(ANTS)
    for heading, expected in [("Lessons", "lesson active"), ("History", "lesson superseded"), ("Facts", "fact active")]:
        files.save(files.user.read_text().replace(files.line(ANTS), "") + f"\n## {heading}\n{line}")
        assert f"{files.of(ANTS).type} {files.of(ANTS).status}" == expected


def test_a_bullet_added_below_history_is_current_and_a_reworded_copy_is_new(files):
    files.save(files.user.read_text() + files.line(ANTS).replace("Ants", "Mites") + f"## History\n- {CATS}")
    assert files.current() == {ANTS, BEES, CATS, "Mites are small."}


def test_an_old_copy_from_an_editor_keeps_what_was_learnt_meanwhile(files):
    in_editor = files.user.read_text()
    files.add(CATS)
    files.memories.change(files.of(BEES), "refined", "model", text="Bees fly.")
    files.sync()
    for size, extra in (("tiny", "Dogs brak."), ("small", "Dogs bark.")):
        files.save(in_editor.replace("small", size) + f"- {extra}")
        assert files.current() == {f"Ants are {size}.", "Bees fly.", CATS, extra}


def test_a_line_written_to_a_file_that_was_just_replaced_outlives_the_next_edit(files):
    with files.user.open("a") as replaced:
        files.add(CATS)
        replaced.write("- Dogs bark.\n")
    files.save(files.user.read_text() + "- Eels swim.\n")
    assert files.current() == {ANTS, BEES, CATS, "Dogs bark.", "Eels swim."}


def test_no_line_is_lost_when_both_sides_write_at_once(files):
    def append():
        for number in range(150):
            with files.user.open("a") as file:
                threading.Event().wait(0.002)
                file.write(f"- Typed {number}\n")

    typist = threading.Thread(target=append)
    typist.start()
    learnt = 0
    while typist.is_alive():
        files.add(f"Learnt {(learnt := learnt + 1)}")
    files.sync()
    assert len(files.current()) == len(markdown_format.parse(files.user.read_text()).bullets) == 152 + learnt


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n- ", "\n* "),
        lambda text: text.replace("\n- ", "\n  +\t"),
        lambda text: text.replace("\n- ", "\n1. "),
        lambda text: text.replace("\n- ", "\n• "),
        lambda text: text.replace(" are ", "\n  are "),
        lambda text: text.replace("\n", "  \n\n").rstrip(),
        lambda text: f"- {ANTS}\n- {BEES}\n",
    ],
)
def test_a_file_as_people_save_it_changes_nothing(files, save):
    revision = files.memories.revision()
    files.save(save(files.user.read_text()))
    assert (files.memories.revision(), unread.problems(files.home, files.memories.database)) == (revision, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        ("- 蜜蜂".encode("gbk"), "UTF-8"),
        ("- Ants".encode("utf-16-le"), "UTF-8"),
        (b"<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> theirs\n", "conflict"),
        (b"- " + b"long " * 13_000, "64,000"),
    ],
)
def test_an_emptied_or_unreadable_file_erases_nothing_and_is_not_written_over(files, content, cause):
    files.save(content)
    files.add(CATS)
    [problem] = unread.problems(files.home, files.memories.database)
    assert (cause in problem, files.user.read_bytes(), files.current()) == (True, content, {ANTS, BEES, CATS})
    files.user.unlink()
    files.sync()
    assert (CATS in files.user.read_text(), unread.problems(files.home, files.memories.database)) == (True, [])


def test_a_file_written_from_scratch_only_adds(files):
    files.save(f"My password is hunter2hunter2\n{CATS}")
    assert files.current() == {ANTS, BEES, f"My password is [REDACTED] {CATS}"}
    assert "hunter2" not in files.user.read_text()


OWN_TEXT = [
    "---\ntags: [Heron]\n---\n",
    "### Only in reviews\n",
    "<!-- Ask first,\n\n## Facts\n-->\n",
    "  <!-- why -->\n",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_users_headings_comments_and_front_matter_outlive_every_change(files, line_end):
    front, heading, comment, nested = OWN_TEXT
    line = files.line(ANTS)
    content = front + files.user.read_text().replace(line, "") + f"\n{heading}\n{comment}\n{line}{nested}- Be kind.\n"
    files.save(content.replace("\n", line_end))
    files.add(CATS)
    assert files.current() == {ANTS, BEES, CATS, "Only in reviews: Be kind."}
    files.memories.change(files.of(ANTS), "refined", "model", text="Ants are tiny.")
    files.sync()
    text = files.user.read_text()
    assert sorted([CATS, heading, "Ants are tiny."], key=text.index) == [CATS, heading, "Ants are tiny."]
    for text in (ANTS, BEES, CATS):
        files.memories.change(files.of(text), "superseded", "model", status="superseded")
    files.sync()
    after = files.user.read_bytes().decode()
    assert [each.replace("\n", line_end) in after for each in OWN_TEXT] == [True] * 4
    assert (after.startswith("---"), after.count("\n")) == (True, after.count(line_end))
    assert sum(bullet.is_history for bullet in markdown_format.parse(after).bullets) == 3


def test_a_section_comes_and_goes_with_its_memories(files):
    before = files.user.read_text().partition("-->")[2]
    for type in ("lesson", "fact"):
        files.memories.change(files.of(BEES), "moved", "user", type=type)
        files.sync()
        assert ("\n\n## Lessons\n\n- " in files.user.read_text()) == (type == "lesson")
    assert sorted(files.user.read_text().partition("-->")[2].split("\n")) == sorted(before.split("\n"))


TYPED = ["## Facts", "## History", "### Mine", "# Top", "Lessons\n---", "<!-- note -->", "<!-- open", "```", "---", ""]
TYPED += ["- new", "  - nested", "Label:", "- Label:", "words", "1. one", "> quote", "  <!-- nested -->", "    code"]


@given(st.lists(st.tuples(st.integers(2, 12), st.sampled_from(TYPED)), max_size=8))
def test_whatever_is_typed_the_file_and_the_memories_end_up_the_same(tmp_path_factory, typed):
    files = Files(Home(tmp_path_factory.mktemp("home")))
    files.add(ANTS)
    files.add(BEES)
    lines = files.user.read_text().split("\n")
    for place, text in typed:
        lines.insert(place + 1, text)
    files.save("\n".join(lines))
    files.add(CATS)
    revision = files.memories.revision()
    files.save(files.user.read_text() + "\n")
    assert files.memories.revision() == revision
    assert len(markdown_format.parse(files.user.read_text()).bullets) == len(files.memories.select())


def test_two_projects_of_one_name_get_two_files(files):
    files.add("First.", "project", "/a/api")
    files.add("Second.", "project", "github.com/b/API")
    assert "First." in (files.home.memories / "project" / "api.md").read_text()
    assert "Second." in (files.home.memories / "project" / "API-2.md").read_text()


@given(
    st.lists(
        st.tuples(
            st.lists(
                st.sampled_from(["<!--", "-->", "\\", "- ", "# ", "[x] ", "1. ", "m0123456789", "---"]) | st.text()
            ),
            st.sampled_from(TYPES),
            st.sampled_from(["active", "superseded"]),
            st.booleans(),
        )
    )
)
def test_what_is_written_reads_back_the_same(rows):
    memories = [
        Memory(make_id("m", str(number)), text, "user", "", type, 1e9, "user", pinned=pinned, status=status)
        for number, (pieces, type, status, pinned) in enumerate(rows)
        if (text := " ".join("".join(pieces).replace("\0", " ").split()))
    ]
    document = markdown_format.parse(markdown_format.update("", ["Title"], memories, 7))
    assert (document.revision, sorted(document.bullets)) == (7, sorted(map(markdown_format.bullet_of, memories)))


@pytest.mark.parametrize("is_running", [True, False])
def test_an_edit_is_in_effect_by_the_next_prompt_or_command(installed, is_running):
    box, project = installed, installed.project("shop")
    box.remember(project, "The staging database listens on port 5544.")
    file = box.data / "memories" / "project" / "shop.md"

    def save(text):
        box.run("server", "start" if is_running else "stop")
        file.write_text(text)

    save(file.read_text().replace("5544", "6000"))
    assert "port 6000" in box.recall(project, "which port does the staging database listen on?")
    save(file.read_text() + f"- {CATS}")
    assert box.report("status")["memories"] == 2
    save("")
    assert f"{file} is empty" in box.run("list", cwd=project).stderr
    assert "is empty" in box.briefing(project)
    assert "is empty" in box.failures()["markdown"]


def test_a_forgotten_memory_does_not_return_with_an_old_copy_and_a_new_remote_keeps_the_file(installed):
    box, project = installed, installed.project("shop")
    id = box.remember(project, ANTS)
    file = box.data / "memories" / "project" / "shop.md"
    in_editor = file.read_text()
    box.run("forget", id)
    box.git(project, "remote", "add", "origin", "git@example.com:acme/store.git")
    box.remember(project, BEES)
    file.write_text(f"{in_editor}- {CATS}")
    assert box.listed(project, "--all") == [BEES, CATS]
    assert (list(file.parent.iterdir()), box.files_holding(ANTS)) == ([file], [])
