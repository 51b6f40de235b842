"""A small client for any OpenAI-compatible endpoint."""

import asyncio
import random
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
import msgspec

from lorelog.errors import LorelogError, SetupError, UnavailableError
from lorelog.times import SECOND
from lorelog_common.clock import Clock, wall_clock
from lorelog_common.no_answer import NoAnswerError

T = TypeVar("T")

_LONGEST_PAUSE = 30.0
_PASSING = frozenset({408, 409, 429})
_MISCONFIGURED = {401: "check the key", 402: "check the account", 403: "check the key", 404: "check the URL and model"}


class ModelError(LorelogError):
    """The endpoint refused this input, or its answer cannot be used. Other inputs may work."""


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


class OpenAIApi:
    """`base_url` is the part before `/embeddings`, as in `https://api.openai.com/v1`.

    Calls raise `UnavailableError` when no input would work just now (an outage, a rate limit that outlasts the
    attempts, a wrong key or model), and `ModelError` when the trouble is with this input. Messages never quote the
    endpoint's reply, which may echo the input.
    """

    def __init__(
        self,
        base_url: str,
        api_key: str = "",
        *,
        timeout: float = 60.0,
        attempts: int = 4,
        first_pause: float = 0.5,
        clock: Clock = wall_clock,
    ) -> None:
        try:
            url = httpx.URL(base_url)
        except httpx.InvalidURL as error:
            raise SetupError(f"the model endpoint's URL is not valid: {error}") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise SetupError("the model endpoint's URL must look like https://host/v1")
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._http = httpx.AsyncClient(base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10))
        self._name = f"the model endpoint at {url.netloc.decode()}"
        self._timeout, self._attempts, self._first_pause, self._clock = timeout, attempts, first_pause, clock

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        """One vector for each text, in order."""
        reply = await self._post("embeddings", {"model": model, "input": list(texts)}, _Embeddings)
        if len(reply.data) != len(texts):
            raise ModelError(f"{self._name} gave {len(reply.data)} vectors for {len(texts)} texts")
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]

    async def complete(self, model: str, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]) -> str:
        """The text of a chat completion that was asked to meet a JSON Schema."""
        shape = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        body = {"model": model, "messages": list(messages), "response_format": shape}
        reply = await self._post("chat/completions", body, _Completion)
        if not reply.choices or not reply.choices[0].message.content:
            raise ModelError(f"{self._name} gave an empty answer")
        if reply.choices[0].finish_reason == "length":
            raise ModelError(f"{self._name} cut its answer short at its token limit")
        return reply.choices[0].message.content

    async def close(self) -> None:
        await self._http.aclose()

    async def _post(self, path: str, body: Mapping[str, object], reply: type[T]) -> T:
        for attempt in range(1, self._attempts + 1):
            pause = min(self._first_pause * 2 ** (attempt - 1), _LONGEST_PAUSE) * random.uniform(0.5, 1)
            kind = UnavailableError
            try:
                async with asyncio.timeout(self._timeout):
                    response = await self._http.post(path, json=body)
            except TimeoutError:
                kind, trouble = NoAnswerError, f"gave no answer within {self._timeout:g} s"
            except httpx.RequestError as error:
                trouble = f"cannot be reached ({type(error).__name__})"
            else:
                if response.status_code < 500 and response.status_code not in _PASSING:
                    return self._read(response, reply)
                if response.status_code in (500, 504):
                    kind = NoAnswerError
                trouble = f"answered {response.status_code} {response.reason_phrase}"
                pause = max(pause, retry_after(response.headers.get("retry-after", ""), self._clock()))
            if attempt == self._attempts or pause > _LONGEST_PAUSE:
                break
            await asyncio.sleep(pause)
        raise kind(f"{self._name} {trouble}")

    def _read(self, response: httpx.Response, reply: type[T]) -> T:
        answered = f"{self._name} answered {response.status_code} {response.reason_phrase}"
        if response.status_code in _MISCONFIGURED or response.is_redirect:
            raise UnavailableError(f"{answered}: {_MISCONFIGURED.get(response.status_code, 'check the URL')}")
        if not response.is_success:
            raise ModelError(answered)
        try:
            return msgspec.json.decode(response.content, type=reply)
        except msgspec.DecodeError as error:
            raise ModelError(f"{self._name} gave an answer that cannot be read: {error}") from None


def retry_after(header: str, now_us: int) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date. 0 if it is neither."""
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            return max(0.0, parsedate_to_datetime(header).timestamp() - now_us / SECOND)
        except ValueError:
            return 0.0
