import pytest


def test_setting_a_key_keeps_the_users_comments(bare):
    bare.data.mkdir()
    (bare.data / "config.toml").write_bytes(b"\xef\xbb\xbf# mine\r\nmax_chars = 2000  # short\r\n")
    bare.run("config", "set", "notify", "yes")
    assert "# mine" in (bare.data / "config.toml").read_text()
    assert [bare.report("config")[key] for key in ("max_chars", "notify")] == [2000, True]
    assert bare.run("config", "max_chars", MEMSHARE_MAX_CHARS="900").stdout == "900\n"
    bare.run("config", "unset", "max_chars")
    assert bare.report("config", "get", "max_chars") == 3000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["set", "colour", "red"], "no setting 'colour'"),
        (["set", "max_chars", "50000"], "300 to 9000"),
        (["notify", "maybe"], "true or false"),
        (["set", "notfy", "true"], "Did you mean 'notify'?"),
        (["set", "llm=opneai"], "Did you mean 'openai'?"),
        (["set", "llm_url", "foo"], "llm_url cannot be 'foo'. Give an address that starts with http://"),
        (["set", "llm_url", "localhost:11434/v1"], "starts with http://"),
        (["set", "llm_url", "http://localhost:port"], "llm_url cannot be"),
        (["set", "persona", "nope.md"], "There is no file"),
    ],
)
def test_a_bad_key_or_value_is_refused(bare, arguments, cause):
    done = bare.run("config", *arguments, check=False)
    assert (done.returncode, cause in done.stderr, (bare.data / "config.toml").exists()) == (1, True, False)


def test_a_broken_file_is_named_with_its_line(bare):
    bare.data.mkdir()
    (bare.data / "config.toml").write_text("notify = true\nmax_chars = many\n")
    assert "line 2" in bare.run("config", check=False).stderr


def test_a_good_url_is_taken_and_a_bad_one_in_the_file_stops_only_the_language_model(installed):
    for url in ("http://[::1]:11434/v1", "HTTPS://key@localhost/v1?a=1", ""):
        installed.run("config", "set", "llm_url", url)
    (installed.data / "config.toml").write_text('llm = "openai"\nllm_url = "foo"\n')
    del installed.env["MEMSHARE_LLM"]
    installed.remember(project := installed.project(), "Never push to main.")
    assert "Never push to main." in installed.briefing(project)
    assert "llm_url is not a URL" in str(installed.failures())
