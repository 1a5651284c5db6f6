"""Requests to the one server that the user named, with bounded retries. The key goes nowhere else."""

import json
import os
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from kgeval_spark.errors import KgevalError

KEY_VARIABLE = "KGEVAL_API_KEY"
RETRIES = urllib3.Retry(
    total=5,
    connect=2,
    read=1,
    redirect=False,
    allowed_methods=None,
    status_forcelist=(408, 429, 500, 502, 503, 504, 529),
    backoff_factor=1,
    backoff_jitter=0.5,
    retry_after_max=120,
    raise_on_status=False,
)
TIMEOUT = urllib3.Timeout(connect=10, read=120)
_MAX_REPLY_BYTES = 8 << 20


class RequestFailedError(Exception):
    """One request failed, and the next may not."""

    def __init__(self, cause: str, is_refusal: bool = False) -> None:
        super().__init__(cause)
        self.is_refusal = is_refusal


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
        # OpenAI's key is not sent to another company's server.
        usual = os.environ.get("OPENAI_API_KEY") if local or parts.hostname == "api.openai.com" else None
        self._key = (os.environ.get(KEY_VARIABLE) or usual or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise KgevalError("The key in the environment has characters that no key has.")
        proxy = None if local or proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
        self._pool = (
            urllib3.ProxyManager(proxy, maxsize=connections)
            if proxy
            else urllib3.PoolManager(maxsize=connections)
        )

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Raise a KgevalError if further requests would be in vain."""
        try:
            response = self._pool.request(
                "GET" if body is None else "POST",
                f"{self._base}/{path}" + f"?{self._query}" * bool(self._query),
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=TIMEOUT,
                retries=RETRIES,
                redirect=False,
                preload_content=False,
            )
            content = response.read(_MAX_REPLY_BYTES)
            response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, urllib3.exceptions.ConnectTimeoutError | urllib3.exceptions.SSLError):
                raise KgevalError(f"No server answered at {self._base} ({type(cause).__name__}).") from None
            raise RequestFailedError(type(cause).__name__) from None
        if response.status != 200:
            self._refuse(response.status, content.decode(errors="replace"))
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise RequestFailedError("its reply is not JSON") from None

    def _refuse(self, status: int, text: str) -> None:
        if status in (401, 403):  # whose text may quote the key
            raise KgevalError(
                f"{self._base} refused the key ({status}). Put the right one in {KEY_VARIABLE}."
            )
        text = " ".join((text.replace(self._key, "***") if self._key else text).split())
        cause = f"status {status}, {''.join(filter(str.isprintable, text[:300]))}"
        if status == 404 or 300 <= status < 400:
            raise KgevalError(f"{self._base} has no such model or path: {cause}")
        raise RequestFailedError(cause, is_refusal=status in (400, 413, 422))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
