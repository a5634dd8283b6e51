"""The OpenAI-compatible back end, against a mock that answers as each provider does."""

import json

import pytest

from memshare.distill.answer import Answer
from memshare.llm.backend import Failure, TooLong
from memshare.llm.openai import OpenAi
from memshare.privacy.destinations import Destination
from memshare.settings import Settings
from memshare.system.network import is_loopback, proxy_for
from tests.support.mock_api import MockApi, completion, error, raw

ANSWER = {"memories": []}
ANSWERED = completion(json.dumps(ANSWER))


@pytest.fixture
def ask(api, request):
    # The accepted format is remembered by URL and model, and a port may be used again.
    settings = Settings(llm="openai", llm_url=f"{api.url}/v1", llm_model=request.node.name, llm_key="walrus")
    return lambda text="Hello.", **variables: OpenAi(Destination("", settings, variables)).ask(
        "Distil this.", text, Answer.model_json_schema()
    )


def test_no_limit_is_put_on_the_tokens(ask, api):
    api.usual = completion(f"<think>{'{Hmm.} ' * 5000}</think>```json\n{json.dumps(ANSWER)}\n```")
    assert ask() == ANSWER
    assert set(api.requests[0]) == {"model", "messages", "response_format", "authorization"}


@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        ({"json_schema"}, ["json_schema", "json_object", "json_object"]),
        ({"json_schema", "json_object"}, ["json_schema", "json_object", None, None]),
    ],
)
def test_a_refused_format_gives_way_to_a_plainer_one_which_is_remembered(ask, api, refused, sent):
    def kind(request):
        return request.get("response_format", {}).get("type")

    refusal = error(400, "invalid_request_error", "This response_format type is unavailable now")
    api.usual = lambda request: refusal if kind(request) in refused else ANSWERED
    assert [ask(), ask()] == [ANSWER, ANSWER]
    assert list(map(kind, api.requests)) == sent
    assert all(word in api.requests[-1]["messages"][0]["content"] for word in ("json", "conflicts"))


@pytest.mark.parametrize(
    ("reply", "shown", "blames_text"),
    [
        (error(402, "unknown_error", "Insufficient Balance"), "out of credit", False),
        (raw(429, {"error": {"message": "See your plan.", "code": "insufficient_quota"}}), "out of credit", False),
        (error(400, "invalid_request_error", "Model Not Exist"), 'It said: "Model Not Exist"', False),
        (raw(404, {"error": "model 'qwen' not found"}), "It said: \"model 'qwen' not found\"", False),
        (error(401, "auth", "The key walrus is wrong."), "The key [llm_key] is wrong.", False),
        (raw(504, "The upstream took too long."), "overloaded or down", False),
        (raw(200, "<html>Sign in to the hotel's network</html>"), "hotel", False),
        (raw(200, {"error": {"message": "No provider is up.", "code": 502}}), "No provider is up.", False),
        (error(400, "invalid_request_error", "Content Exists Risk"), "Content Exists Risk", True),
        (error(400, "invalid_request_error", "This model's maximum context length is 8192."), "too long", True),
        (raw(413, ""), "too long", True),
        (completion(None, "length"), "ran out of tokens", True),
        (completion('{"memories": [{"quote": "a"}, {"quo', "length"), "ran out of tokens", True),
    ],
)
def test_a_failure_has_its_cause_and_the_providers_message(ask, api, reply, shown, blames_text):
    api.usual = reply
    with pytest.raises(Failure) as caught:
        ask()
    assert shown in caught.value.in_full()
    assert (caught.value.blames_text, len(api.requests)) == (blames_text, 1)


def test_a_prompt_that_ollama_cut_short_does_not_count_as_read(ask, api):
    api.usual = completion(json.dumps(ANSWER), usage={"prompt_tokens": 2050})
    assert ask("word " * 1500) == ANSWER
    with pytest.raises(TooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask("word " * 4200)


def test_an_endpoint_on_this_machine_is_not_reached_through_a_proxy(ask, api, monkeypatch):
    api.usual = ANSWERED
    with MockApi() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert ask() == ask(HTTP_PROXY=proxy.url) == ANSWER


def test_an_endpoint_elsewhere_is_reached_through_the_sessions_proxy(ask, api, monkeypatch):
    monkeypatch.setattr("memshare.system.network.is_loopback", lambda _url: False)
    api.usual = ANSWERED
    with MockApi() as proxy:
        proxy.usual = ANSWERED
        assert ask(HTTP_PROXY=proxy.url) == ask(HTTP_PROXY=proxy.url, NO_PROXY="127.0.0.1") == ANSWER
        assert (len(proxy.requests), len(api.requests)) == (1, 1)


def test_which_proxy_the_variables_choose():
    variables = {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": ".inner.example"}
    urls = ["https://llm.example/v1", "https://llm.inner.example/v1", "http://llm.example/v1", "https://localhost/v1"]
    assert [proxy_for(url, variables) for url in urls] == ["http://proxy:3128", None, None, None]


def test_which_hosts_are_this_machine():
    own = [
        "localhost",
        "LOCALHOST.",
        "llm.localhost",
        "127.0.0.1",
        "127.8.0.1",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
    ]
    others = ["localhost.example.com", "127.0.0.1.example.com", "192.0.2.1", "localhost@example.com", "[", ""]
    assert [host for host in own + others if is_loopback(f"http://{host}:11434/v1")] == own
