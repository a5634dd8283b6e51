"""Short, long and punctuated queries, by keyword alone."""

FACT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"


def test_short_chinese_words_are_found_without_a_model(installed):
    installed.remember(project := installed.project(), said := "今天討論了部署方案和API配置")
    assert [installed.found(project, query) for query in ("部署", "API配置", "讨论", "案")] == [[said]] * 4
    assert said in installed.recall(project, "部署方案是啥")


def test_punctuation_is_part_of_a_query(installed):
    project = installed.project("bob's app")
    facts = {"C++": "We pin C++ at 20.", "rm -rf": "Never rm -rf the cache.", "a:b": "Routes map a:b pairs."}
    for fact in (*facts.values(), FACT):
        installed.remember(project, fact)
    for query, fact in facts.items():
        assert installed.found(project, query)[0] == installed.found(project, f'"{query} OR (')[0] == fact
    assert FACT in installed.recall(project, QUESTION + "\n12:00:00 INFO heartbeat, queue empty" * 5500)


def test_a_long_memory_and_a_repeated_question_inject_little(installed):
    project = installed.project()
    id = installed.remember(project, FACT + "".join(f" Its wall has a tower {number}." for number in range(1900)))
    first, *later = (
        installed.recall(project, prompt, "one") for prompt in [QUESTION] * 20 + ["ok", "write me a haiku"]
    )
    assert FACT in first
    assert len(first) < 3000
    assert set(later) == {""}
    assert len(installed.report("show", id)["text"]) > 50_000
    installed.run("forget", id)
    assert installed.files_holding("a tower") == []
