import time

from memshare.store.memories import BY_USER

CAUSE = "Payment callbacks arrive twice because the provider retries after a five second timeout."
PROMPTS = [
    "why do payment callbacks arrive twice?",
    "does the provider retry payment callbacks?",
    "what is the provider's timeout for callbacks before it retries?",
    "payment callbacks arrive twice again after the timeout",
    "how many seconds until the provider retries callbacks?",
]


def kinds(result):
    return [change["kind"] for change in result["changes"]]


def notes(result, kind):
    return [note["text"] for note in result["notes"] if note["kind"] == kind]


def help_all_week(mind):
    for prompt in PROMPTS:
        session = f"day-{time.time()}"
        mind.briefing("shop", session)
        mind.recall("shop", prompt, session)
        mind.wait(days=1)


def test_duplicates_merge_within_a_project_and_the_users_own_is_kept(mind):
    mind.fill()
    own = mind.add("Run the linter before a commit.", origin=BY_USER)
    copy, elsewhere = (
        mind.add("Always run the `linter` before the commit"),
        mind.add("Run the linter before a commit.", "blog"),
    )
    assert kinds(mind.dream()) == ["merged"]
    assert mind.statuses(own, copy, elsewhere) == ["active", "superseded", "active"]
    assert "says the same as “Run the linter before a commit.”" in mind.page()
    assert "Staged" in mind.page("dreams/2026-03-04.md")


def test_a_merged_memory_has_the_triggers_of_both_until_the_dream_is_undone(mind):
    mind.fill()
    rule = {"text": "Run the schema check first.", "type": "preference", "importance": 4}
    mind.add(**rule, anchors="schema drift\n#12", precedes="deploy")
    keeper = mind.add(**rule, anchors="#12", situations="is the schema current?", precedes="open PR")
    mind.dream()
    shown = mind.show(keeper)
    assert (shown["anchors"], shown["situations"]) == (["#12", "schema drift"], ["is the schema current?"])
    assert all("schema check" in mind.recall("shop", prompt) for prompt in ("deploy it", "open a PR"))
    assert mind.call("undo_dream")["left"] == 0
    assert (mind.show(keeper)["anchors"], mind.show(keeper)["precedes"]) == (["#12"], "open PR")


def test_the_later_of_two_contradicting_memories_wins_unless_the_user_wrote_the_other(mind):
    mind.fill()
    texts = ["数据库是 MySQL", "billing-api uses port 3100", "billing-worker uses port 3200", "数据库是 Postgres"]
    ids = [mind.add(text) for text in texts]
    own, later = (
        mind.add("The cache timeout is 30 seconds.", origin=BY_USER),
        mind.add("The cache timeout is 60 seconds."),
    )
    result = mind.dream()
    assert mind.statuses(*ids, own, later) == ["superseded", *["active"] * 5]
    assert ["30 seconds" in note for note in notes(result, "conflict")] == [True]


def test_links_stay_within_a_project_while_themes_and_habits_cross_them(mind):
    queue = mind.add("The webhook queue drains through redis.")
    retry = mind.add("The webhook queue retries a failed delivery.")
    mind.add("The webhook queue is empty on the blog.", "blog")
    for project in ("shop", "blog"):
        mind.add("Write commit messages in the imperative.", project, "preference")
    mind.add("Indent with tabs.", "shop", "preference")
    mind.add("Never indent with tabs.", "blog", "preference")
    for _ in range(3):
        mind.converse("wiki", "From now on, always answer in British English spelling in this repo.")
    mind.distill()
    result = mind.dream()
    shown = mind.show(queue)
    assert [retry.startswith(each["id"]) for each in shown["related"]] == [True]
    assert {"webhook", "queue"} <= set(shown["concepts"])
    assert notes(result, "theme") == ["“webhook”: 3 memories, in blog, shop"]
    assert [note.partition("): ")[2] for note in notes(result, "habit")] == [
        "said 2 times, in blog, shop",
        "said 3 times, in wiki",
    ]
    assert "was said 3 times" in notes(result, "corrections")[0]
    assert result["changes"] == []


def test_a_memory_that_helps_all_week_is_promoted_and_leads_the_briefing(mind):
    cause = mind.add(CAUSE, type="lesson", importance=1)
    mind.fill()
    help_all_week(mind)
    [candidate] = mind.call("promote", apply=False)
    assert (candidate["recalls"], candidate["queries"], candidate["misses"]) == (5, 5, [])
    assert not mind.show(cause)["promoted"]
    assert kinds(mind.dream()) == ["promoted"]
    assert f"## Project shop\n\n### Lesson\n\n- {CAUSE}" in mind.page("memories/MEMORY.md")
    assert CAUSE in mind.briefing("shop").splitlines()[3]
    assert CAUSE not in mind.briefing("blog")

    mind.wait(days=61)
    assert kinds(mind.dream()) == ["lapsed"]
    assert CAUSE not in mind.page("memories/MEMORY.md")
    assert mind.statuses(cause) == ["active"]


def test_only_different_real_prompts_count_and_the_gates_can_be_set(mind):
    mind.add(CAUSE)
    for _ in range(5):
        mind.briefing("shop")
        mind.call("explain", prompt=PROMPTS[1], folder=mind.folder("shop"), limit=5)
        mind.dream()
    assert mind.call("promote", apply=True) == []
    for prompt in (PROMPTS[0], PROMPTS[0].upper(), PROMPTS[0] + "??"):
        mind.recall("shop", prompt)
    [candidate] = mind.call("promote", apply=True)
    assert (candidate["recalls"], candidate["misses"], candidate["promoted"]) == (3, ["score", "queries"], False)
    mind.configure(promote_score=0.5, promote_queries=1)
    assert [each["promoted"] for each in mind.call("promote", apply=True)] == [True]
    assert CAUSE in mind.page("memories/MEMORY.md")


def test_commands_and_half_sentences_are_not_promoted_however_often_they_match(mind):
    mind.configure(promote_score=0, promote_recalls=1, promote_queries=1)
    texts = ["docker compose restart gateway", "The ledger export failed because", "Kiwi nodes [score=0.9 signals=3]"]
    for text in (*texts, "git hooks are installed by lefthook."):
        mind.add(text)
        mind.recall("shop", f"what did we say about {' '.join(text.split()[1:])}?")
    misses = {each["text"]: each["misses"] for each in mind.call("promote", apply=False)}
    assert misses == {**{text: ["statement"] for text in texts}, "git hooks are installed by lefthook.": []}


def test_memory_md_stays_within_its_limits(mind):
    for number in range(120):
        mind.add(f"第{number}号服务" + "很重要" * (number % 3) * 100, f"project-{number % 30}", promoted=time.time())
    mind.dream()
    page = mind.page("memories/MEMORY.md")
    assert len(page.splitlines()) < 200
    assert 15_000 < len(page.encode()) < 25_000
    assert "more did not fit" in page


def test_removal_takes_two_dreams_and_spares_what_was_used_or_is_the_users(mind):
    mind.fill()
    unused, recalled, edited = map(
        mind.add, ["Logs go to papertrail.", CAUSE, "The office printer is called gutenberg."]
    )
    safe = [
        mind.add("Sessions last an hour.", pinned=True),
        mind.add("Backups go to glacier.", origin=BY_USER),
        mind.add("I am colour blind.", scope="core"),
        mind.add("Keep functions short.", type="preference"),
        mind.add("The attic wiki runs on a raspberry.", "attic"),
    ]
    mind.converse("attic", "Let us look at the wiki.")
    mind.wait(days=200)
    mind.converse("shop", "Let us look at the basket.")
    assert kinds(mind.dream()) == ["marked"] * 3
    assert mind.statuses(unused, recalled, edited) == ["stale"] * 3

    assert CAUSE in mind.recall("shop", PROMPTS[0])
    path = mind.home.memories / "project" / "shop.md"
    path.write_text(path.read_text().replace("gutenberg", "caxton"))
    mind.writer.take_in_edits(10)
    assert mind.statuses(unused, recalled, edited) == ["stale", "active", "active"]
    assert kinds(mind.dream()) == ["archived"]
    assert mind.statuses(unused, *safe) == ["archived", *["active"] * 5]
    assert "papertrail" not in mind.recall("shop", "do the logs go to papertrail?")


def test_no_memory_is_reworded_or_retired_for_what_it_seems_to_mean(mind):
    texts = [
        *("Deploys are frozen until Friday.", "The freeze was lifted yesterday.", "The audit ends on 2026-03-06."),
        *("Never mail the licence key.", "The licence key has been replaced.", "下周五之前不要发布", "冻结已经解除"),
    ]
    for text in texts:
        mind.add(text)
    for _ in range(3):
        mind.wait(days=10)
        assert mind.dream()["changes"] == []
    assert sorted(memory.text for memory in mind.memories.select("status = 'active'")) == sorted(texts)


def test_nights_with_no_new_input_change_nothing(mind):
    mind.fill()
    mind.add(CAUSE)
    help_all_week(mind)
    mind.dream()
    before = mind.files(), mind.memories.revision()
    for _ in range(6):
        mind.wait(days=1)
        assert mind.dream()["outcome"] == "quiet"
    assert (mind.files(), mind.memories.revision()) == before


def test_an_excluded_project_is_left_out(mind):
    mind.fill()
    secret = mind.add("The merger closes tomorrow.", "secret")
    mind.configure(exclude=[mind.folder("secret")])
    mind.dream()
    assert "merger" not in mind.page("dreams/2026-03-04.md")
    assert mind.show(secret)["text"] == "The merger closes tomorrow."
