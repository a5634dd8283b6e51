"""The back end for any endpoint that speaks OpenAI's chat completions, such as DeepSeek, Ollama or llama.cpp."""

import re
import time
from http import HTTPStatus
from typing import Any

import httpx2
import orjson

from memshare.lenient_json import dig, object_in
from memshare.llm.backend import Failure, TooLong
from memshare.privacy.destinations import Destination
from memshare.settings import URL_ADVICE
from memshare.system import network

_WHO = "The endpoint in llm_url"
_NO_URL = "llm is openai, but llm_url is not set. Run `memshare config set llm_url URL`."
_MORE_CONTEXT = "If this goes on, give the model a context of 16,384 tokens (in Ollama, OLLAMA_CONTEXT_LENGTH)."
_FORMATS = ("json_schema", "json_object", "text")  # The strictest first.
_ABOUT_THE_FORMAT = re.compile(r"response.format|json.(?:schema|object|mode)|structured.output", re.IGNORECASE)
_BYTES_PER_TOKEN = 4
# Ollama cuts a prompt to the size of its context or, in later versions, to half of that and a few tokens.
_CUT_PROMPT_TOKENS = {2**power + extra for power in range(11, 15) for extra in range(5)}

_accepted_formats: dict[tuple[str, str], str] = {}  # By URL and model.


class OpenAi:
    name = "openai"
    # With the instructions and the answer, this fits the 8,192 tokens that a local LLM commonly has.
    batch_characters = 8000
    tokens: int | None = None

    def __init__(self, destination: Destination) -> None:
        self._settings, self._variables = destination.settings, destination.variables

    def is_usable(self) -> bool:
        return True

    def describe(self) -> str:
        self._require_url()
        return f"by the endpoint in llm_url ({self._settings.llm_model or 'its default model'})"

    def ask(self, instructions: str, text: str, schema: dict[str, Any]) -> object:
        completion = self._complete(instructions, text, _strict(schema))
        self.tokens = dig(completion, int, "usage", "total_tokens") or None
        if _was_prompt_cut(completion, instructions + text):
            raise TooLong(f"{_WHO} read only part of the text. The next try sends less. {_MORE_CONTEXT}")
        choice = completion["choices"][0]
        try:
            content = choice["message"]["content"].rpartition("</think>")[2]
            # An endpoint that ignores the schema tends to put a code fence around the answer.
            return orjson.loads(content[content.index("{") : content.rindex("}") + 1])
        except (ValueError, LookupError, TypeError, AttributeError):
            if choice.get("finish_reason") == "length":
                cause = "The language model ran out of tokens before it had answered."
                raise TooLong(f"{cause} The next try sends less. {_MORE_CONTEXT}") from None
            raise Failure.malformed() from None

    def _complete(self, instructions: str, text: str, schema: dict[str, Any]) -> dict[str, Any]:
        """Return a completion with at least one choice, in the strictest format that the endpoint takes."""
        settings = self._settings
        endpoint = settings.llm_url, settings.llm_model
        for kind in _FORMATS[_FORMATS.index(_accepted_formats.get(endpoint, _FORMATS[0])) :]:
            status, body = self._post(_request(settings.llm_model, instructions, text, schema, kind))
            reply = object_in(body)
            match reply:
                case {"choices": [dict(), *_]} if status == HTTPStatus.OK:
                    _accepted_formats[endpoint] = kind
                    return reply
            said = _error_message(reply) or body
            if not _ABOUT_THE_FORMAT.search(said):
                break
        raise Failure.of_status(_WHO, status, said.replace(settings.llm_key, "[llm_key]") if settings.llm_key else said)

    def _post(self, request: dict[str, Any]) -> tuple[int, str]:
        settings = self._settings
        self._require_url()
        url = settings.llm_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        headers = {"authorization": f"Bearer {settings.llm_key}"} if settings.llm_key else {}
        body, deadline = "", time.monotonic() + settings.llm_seconds
        try:
            options = {"timeout": settings.llm_seconds, **self._route(url)}
            with httpx2.stream("POST", url, json=request, headers=headers, **options) as response:
                # That timeout is for each read, and an endpoint may send blanks to keep the connection open.
                for piece in response.iter_text():
                    if time.monotonic() > deadline:
                        raise Failure.timed_out(settings.llm_seconds)
                    body += piece
        except httpx2.ReadTimeout:
            raise Failure.timed_out(settings.llm_seconds) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OSError, ImportError) as error:
            raise Failure(f"{_WHO} cannot be reached ({type(error).__name__}). Start it, or correct it.") from None
        return response.status_code, body

    def _require_url(self) -> None:
        if not self._settings.llm_url:
            raise Failure(_NO_URL)
        if not network.is_http(self._settings.llm_url):  # It may hold a key, so it is not repeated.
            raise Failure(f"llm_url is not a URL. {URL_ADVICE}")

    def _route(self, url: str) -> dict[str, Any]:
        """Return the options for the session's proxy and certificates. If it had none, the server's own apply."""
        if network.is_loopback(url) or not self._variables:
            return {"trust_env": not network.is_loopback(url)}
        trusted = httpx2.create_ssl_context(trust_env=False)
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
            if path := self._variables.get(name):
                trusted.load_verify_locations(path)
        if folder := self._variables.get("SSL_CERT_DIR"):
            trusted.load_verify_locations(capath=folder)
        return {"trust_env": False, "proxy": network.proxy_for(url, self._variables), "verify": trusted}


def _request(model: str, instructions: str, text: str, schema: dict[str, Any], kind: str) -> dict[str, Any]:
    """Build a request for an answer in one of `_FORMATS`.

    It sets no limit on tokens: providers disagree on that parameter's name and range, and thinking counts against it.
    """
    response_format: dict[str, Any] = {"type": kind}
    if kind == "json_schema":
        response_format["json_schema"] = {"name": "memories", "strict": True, "schema": schema}
    else:
        instructions += f"\nAnswer with one json object that follows this schema:\n{orjson.dumps(schema).decode()}"
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    return {"model": model, "messages": messages} | ({} if kind == "text" else {"response_format": response_format})


def _error_message(reply: object) -> str:
    match reply:
        case {"error": error}:
            return _error_message(error)
        case {"message": str(message), "code": str(code)}:
            return f"{message} ({code})"
        case str(message) | {"message": str(message)} | {"detail": str(message)}:
            return message
    return ""


def _was_prompt_cut(completion: dict[str, Any], prompt: str) -> bool:
    """Return whether the endpoint dropped part of the prompt. Ollama does, and only its count shows it."""
    tokens = dig(completion, int, "usage", "prompt_tokens")
    return tokens in _CUT_PROMPT_TOKENS and tokens * _BYTES_PER_TOKEN < len(prompt.encode())


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    """Require every key and forbid others, as OpenAI's strict mode wants."""
    properties = {
        name: {key: value for key, value in field.items() if key != "default"}
        for name, field in schema["properties"].items()
    }
    nested = {"$defs": {name: _strict(each) for name, each in schema["$defs"].items()}} if "$defs" in schema else {}
    return schema | nested | {"properties": properties, "required": list(properties), "additionalProperties": False}
