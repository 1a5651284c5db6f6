"""Requests to the one server that the user named, with bounded retries. The key goes nowhere else."""

import json
import os
import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from threading import Event
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, SSLError

from kgeval_spark.errors import KgevalError

KEY_VARIABLE = "KGEVAL_API_KEY"
WAITS = (1.0, 4.0, 8.0, 16.0, 32.0)
"""Seconds before each further try. Together they outlast a limit by the minute."""
TIMEOUT = urllib3.Timeout(connect=10, read=120)
_LONGEST_WAIT = 120.0
_SILENT_TRIES = 3
"""Fewer, as each may last the whole timeout."""
_PASSING = (408, 429, 500, 502, 503, 504, 529)
# OpenAI refuses a parameter with 403, and OpenRouter a flagged passage, so that is no sign of a bad key.
_REFUSALS = (400, 403, 413, 422)
_MAX_REPLY_BYTES = 8 << 20


class RequestFailedError(Exception):
    """One request failed, and the next may not."""

    def __init__(self, cause: str, refusal: str = "") -> None:
        super().__init__(cause)
        self.refusal = refusal
        """The server's whole objection in lower case. It may quote the key, so it is never shown."""


class Server:
    def __init__(self, url: str, connections: int) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise KgevalError("--endpoint must be a URL, such as http://localhost:11434/v1.")
        if parts.username is not None:
            raise KgevalError(f"--endpoint may hold no password. Put the key in {KEY_VARIABLE}.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._base, self._query = f"{parts.scheme}://{parts.netloc}{path}", parts.query
        local = _is_loopback(parts.hostname or "")
        # OpenAI's key is not sent to another company's server, nor in the clear.
        is_openai = (parts.scheme, parts.hostname) == ("https", "api.openai.com")
        usual = os.environ.get("OPENAI_API_KEY") if local or is_openai else None
        self._key = (os.environ.get(KEY_VARIABLE) or usual or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise KgevalError("The key in the environment has characters that no key has.")
        proxy = None if local or proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
        self._pool = _through(proxy, connections) if proxy else urllib3.PoolManager(maxsize=connections)

    def ask(self, path: str, body: dict[str, Any] | None = None, stop: Event | None = None) -> Any:
        """Raise a KgevalError if further requests would be in vain. None is sent once `stop` is set."""
        stop, wait = stop or Event(), 0.0
        for tries, usual in enumerate((*WAITS, None), 1):
            if stop.wait(wait):
                raise RequestFailedError("the run has stopped")
            wait = (usual or 0.0) * random.uniform(1, 1.25)
            try:
                response, content = self._send(path, body)
            except HTTPError as error:
                if tries < _SILENT_TRIES:
                    continue
                cause = type(error).__name__
                if isinstance(error, ConnectTimeoutError | SSLError | ProxyError):
                    raise KgevalError(f"No server answered at {self._base} ({cause}).") from None
                raise RequestFailedError(cause) from None
            if response.status == 402 or (response.status == 429 and b"insufficient_quota" in content):
                raise KgevalError(f"The key has no credit left at {self._base} ({response.status}).")
            if response.status not in _PASSING:
                break
            wait = _asked_wait(response.headers.get("Retry-After", "")) or wait
        if response.status != 200:
            self._refuse(response.status, content.decode(errors="replace"))
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise RequestFailedError("its reply is not JSON") from None

    def shown(self, text: str) -> str:
        """Make a server's words fit for a log. Some take their key in the address."""
        for secret in filter(None, (self._key, self._query)):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(text.split())[:300]))

    def _send(self, path: str, body: dict[str, Any] | None) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        response = self._pool.request(
            "GET" if body is None else "POST",
            f"{self._base}/{path}" + f"?{self._query}" * bool(self._query),
            json=body,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=TIMEOUT,
            retries=False,
            redirect=False,
            preload_content=False,
        )
        content = response.read(_MAX_REPLY_BYTES)
        if len(content) == _MAX_REPLY_BYTES:  # the rest must not pass for the next reply
            response.close()
        response.release_conn()
        return response, content

    def _refuse(self, status: int, text: str) -> None:
        if status == 401:  # whose text may quote part of the key
            raise KgevalError(f"{self._base} refused the key (401). Put the right one in {KEY_VARIABLE}.")
        cause = f"status {status}, {self.shown(text)}"
        if status == 404 or 300 <= status < 400:
            raise KgevalError(f"{self._base} has no such model or path: {cause}")
        raise RequestFailedError(cause, text.lower() * (status in _REFUSALS))


def _asked_wait(header: str) -> float:
    """`Retry-After` is a date or a number of seconds, which some servers give with a fraction."""
    seconds = 0.0
    with suppress(ValueError):
        seconds = float(header)
    with suppress(ValueError, OverflowError):
        seconds = seconds or parsedate_to_datetime(header).timestamp() - time.time()
    return min(seconds, _LONGEST_WAIT) if seconds > 0 else 0.0


def _through(proxy: str, connections: int) -> urllib3.ProxyManager:
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=headers, maxsize=connections)
    except (ValueError, HTTPError):  # whose text may quote the proxy's password
        raise KgevalError("The proxy in the environment must be an http:// or https:// address.") from None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
