"""An OpenAI-compatible chat server: where it is, who gets its key, and waiting out its outages."""

import functools
import logging
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from othello_env._runtime.release import install_command
from othello_env._runtime.threads import cancellation, raise_if_cancelled
from othello_env.errors import InputError, RunError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
# The client adds headers from the environment, such as the organisation. They are for its server.
_PLAIN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}
# A shorter key is a dummy, such as `1`, and hiding it would garble the moves in replies.
_SHORTEST_SECRET = 6

_log = logging.getLogger(__name__)


class Address(NamedTuple):
    """A model on a server. With no `url`, the environment names the server and its key."""

    model: str
    url: str | None
    key_env: str | None

    @classmethod
    def parse(cls, text: str, key_env: str | None = None) -> "Address":
        """Read `MODEL[@URL]`. The errors quote nothing, since a mistake may hold a key."""
        model, *rest = re.split(r"(?i)@(?=https?://)", text.strip(), maxsplit=1)
        url = _checked_url(rest[0]) if rest else None
        # Names such as `@cf/meta/llama` and `gemma@q4` are models, but `m@localhost:80` is a slip.
        if not model or re.search(r"://|.@(localhost|.*[:/.])", model):
            raise InputError("write llm:MODEL@URL, with a URL such as http://localhost:8000/v1")
        if key_env is not None and url is None:
            raise InputError("key_env names the key for @URL; without a URL, set OPENAI_API_KEY")
        return cls(model, url, key_env)

    def server(self) -> str:
        """The URL that is asked. There is no default."""
        if self.url is None and not os.environ.get("OPENAI_BASE_URL"):
            raise InputError(
                "llm has no default server: write llm:MODEL@URL or set OPENAI_BASE_URL"
            )
        return self.url or _checked_url(os.environ["OPENAI_BASE_URL"].strip())

    def key(self) -> str:
        """The key that was named for this server, or "" if none was."""
        variable = "OPENAI_API_KEY" if self.url is None else self.key_env
        key = os.environ.get(variable, "").strip() if variable else ""
        if self.key_env and not key:
            raise InputError("the environment variable that key_env names is not set")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"the key in {variable} has characters that no key has")
        return key


def require_no_secret(text: str) -> None:
    """Refuse a spec or a URL that may hold a key, since both are shown and stored."""
    has_password_or_query = re.search(r"://.*[@?#]", text, re.DOTALL)
    has_key = re.search(r"(?i)[:,] *(api_?)?key *=", text)
    variable = re.search(r"key_env *=([^,:]*)", text)
    # Some keys would pass for names, but no variable's name is that long and of mixed case.
    is_name = variable is None or re.fullmatch(r" *(\w{1,24}|[A-Z0-9_]+|[a-z_]+) *", variable[1])
    if has_password_or_query or has_key or not is_name:
        raise InputError(
            "an llm spec and its URL are shown and stored, so they may hold no password, query or "
            "key; put the key in an environment variable, and give key_env its name"
        )


def _checked_url(url: str) -> str:
    require_no_secret(url)
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or " " in url or not url.isprintable():
        raise InputError("a server's URL must be like http://localhost:8000/v1")
    return url.rstrip("/")


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class _Outage(NamedTuple):
    """A failure that may pass."""

    cause: str
    retry_after: float = 0.0
    timed_out: bool = False


class ChatServer:
    """Sends at most `concurrency` requests at a time, from any threads.

    A request may take `timeout` seconds. Failures that may pass are waited out for `patience`
    seconds. Those that last, and all others, are a `RunError`, and never the player's fault.
    """

    def __init__(self, address: Address, concurrency: int, timeout: float, patience: float) -> None:
        self.url, self._key, self._model = address.server(), address.key(), address.model
        try:
            import openai
        except ImportError:
            raise InputError(f"llm needs the llm extra: {install_command('llm')}") from None
        self._timeout, self._patience = timeout, patience
        self._slots, self._is_down = threading.Semaphore(concurrency), False
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=self.url.lower().startswith("https"),  # a proxy could read plain HTTP
            event_hooks={"request": [functools.partial(_set_headers, self._key, not address.url)]},
        )
        # Given no key, the client would take OPENAI_API_KEY.
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=self.url,
            timeout=timeout,
            max_retries=0,
            http_client=http_client,
        )

    def ask(self, request: dict[str, Any], on_delay: Callable[[float], None]) -> dict[str, Any]:
        """The reply, with its reasoning, finish reason and token counts.

        `on_delay` is called with the seconds that passed before the request that succeeded.
        """
        began, waited, pause = time.perf_counter(), 0.0, _FIRST_PAUSE
        with self._slots:  # kept through the pauses, so that a rate limit slows every thread
            while True:
                raise_if_cancelled()
                sent = time.perf_counter()
                outcome = self._send(request)
                if not isinstance(outcome, _Outage):
                    self._is_down = False
                    on_delay(sent - began)
                    return outcome
                if waited >= self._patience:
                    raise RunError(
                        f"{self.url} {outcome.cause}, and did not recover in {self._patience:g} s. "
                        "Nothing was counted against the model."
                    )
                if not self._is_down:
                    self._is_down = True
                    _log.warning(f"{self.url} {outcome.cause}. Trying for {self._patience:g} s.")
                seconds = min(outcome.retry_after or pause, self._patience - waited)
                if cancellation().wait(seconds):
                    raise CancelledError
                waited += seconds + (self._timeout if outcome.timed_out else 0)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _send(self, request: dict[str, Any]) -> dict[str, Any] | _Outage:
        import openai

        body = {"model": self._model, **request}
        try:
            # The client's parsing checks nothing, so a broken answer would pass for a reply.
            content = self._client.post("/chat/completions", body=body, cast_to=bytes)
            completion = msgspec.json.decode(content, type=_Completion)
        except openai.APITimeoutError:
            return _Outage(f"gave no answer in {self._timeout:g} s", timed_out=True)
        except openai.APIConnectionError as error:
            return _Outage(f"could not be reached ({self._quoted(error.__cause__)})")
        except openai.APIStatusError as error:
            return self._outage_or_refusal(error)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _Outage("sent something that is no chat completion")
        if not completion.choices or completion.choices[0].finish_reason in ("error", "abort"):
            return _Outage("failed to complete a reply")
        choice, usage = completion.choices[0], completion.usage or _Usage()
        reply = choice.message.content or ""
        texts = {
            "reply": reply if isinstance(reply, str) else "".join(part.text for part in reply),
            "reasoning": choice.message.reasoning or choice.message.reasoning_content or "",
            "finish_reason": choice.finish_reason or "",
        }
        if len(self._key) >= _SHORTEST_SECRET:
            texts = {name: text.replace(self._key, "[key]") for name, text in texts.items()}
        return texts | msgspec.structs.asdict(usage)

    def _outage_or_refusal(self, error: Any) -> _Outage:
        status, body = error.status_code, error.body
        message = body.get("message") or body.get("detail") if isinstance(body, dict) else body
        if status in (401, 403):  # whose messages often quote a part of the key
            message = "it refused the key" if self._key else "it wants a key; see key_env"
        elif 300 <= status < 400:
            message = "a redirect is not followed, so give the final URL"
        cause = f"answered with status {status}: {self._quoted(message)}".removesuffix(": ")
        if (status in (408, 409, 429) or status >= 500) and error.code != "insufficient_quota":
            retry_after = error.response.headers.get("retry-after", "")
            is_seconds = re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", retry_after)
            return _Outage(cause, float(retry_after) if is_seconds else 0.0)
        raise RunError(f"{self.url} {cause}") from None

    def _quoted(self, message: object) -> str:
        """A server's words as one short line, without any word that holds a piece of the key."""
        text, length = str(message or ""), min(len(self._key), _SHORTEST_SECRET)
        pieces = {self._key[i : i + length] for i in range(len(self._key) - length + 1)} - {""}
        words = text[:2000].split()[:60]
        line = " ".join("[key]" if any(p in word for p in pieces) else word for word in words)
        return "".join(filter(str.isprintable, line[:300]))


def _set_headers(key: str, is_from_environment: bool, request: Any) -> None:
    for name in list(request.headers):
        if name == "authorization" or not (is_from_environment or name in _PLAIN_HEADERS):
            del request.headers[name]
    if key:
        request.headers["authorization"] = f"Bearer {key}"
    # A connection costs little beside a reply, and this leaves none to go stale or to close.
    request.headers["connection"] = "close"
