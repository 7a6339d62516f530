"""Discord's REST API, one attempt at a time. discord.py retries blindly, which can post twice."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import aiohttp
import orjson

from threadfleet_projector.rendering import Attachment

USER_AGENT = "DiscordBot (threadfleet, 0.1)"
THREAD_TYPES, FORUM_TYPES = (10, 11, 12), (15, 16)
# A proxy that answers like this has judged the request, and would do so again.
_PROXY_VERDICTS = (403, 413, 429)


class ErrorCode(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_WEBHOOK = 10015
    WRONG_WEBHOOK_TOKEN = 50027
    THREAD_ARCHIVED = 50083
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005
    FILTERED = 200000
    HARMFUL_LINK = 240000


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    json: Mapping[str, Any] | None = None
    files: Sequence[Attachment] = ()
    query: Mapping[str, str] = field(default_factory=dict)
    webhook: str = ""  # its limit counts, which all the threads of a channel share


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    data: Any
    headers: Mapping[str, str]


class Unanswered(Exception):
    """No word from Discord itself. Unless `never_sent`, the request may yet take effect."""

    def __init__(self, reason: str, *, never_sent: bool = False) -> None:
        super().__init__(reason)
        self.never_sent = never_sent


class DiscordApi:
    """One bot account."""

    def __init__(self, http: aiohttp.ClientSession, url: str, token: str) -> None:
        self.bot_id = ""
        self._http, self._url = http, url.rstrip("/")
        self._headers = {"Authorization": f"Bot {token}", "User-Agent": USER_AGENT}

    async def send(self, request: Request) -> Response:
        try:
            async with self._http.request(
                request.method,
                self._url + request.path,
                params=request.query,
                data=_body(request),
                headers=self._headers,
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only the kind: an error's text can hold the address, and a webhook's is a secret.
            never_sent = isinstance(error, aiohttp.ClientConnectorError)
            raise Unanswered(type(error).__name__, never_sent=never_sent) from None
        if response.status >= 500 or response.status == 408:
            raise Unanswered(f"HTTP {response.status}")
        try:
            data = orjson.loads(content) if content or not response.ok else {}
        except orjson.JSONDecodeError:  # a proxy's page, such as Cloudflare's
            if response.status not in _PROXY_VERDICTS:
                raise Unanswered(f"HTTP {response.status} without JSON") from None
            data = {"global": response.status == 429}
        return Response(response.status, data, response.headers)


def _body(request: Request) -> aiohttp.BytesPayload | aiohttp.FormData | None:
    if request.json is None:
        return None
    if not request.files:
        return aiohttp.BytesPayload(orjson.dumps(request.json), content_type="application/json")
    listed = [{"id": str(at), "filename": file.name} for at, file in enumerate(request.files)]
    form = aiohttp.FormData(quote_fields=False)
    payload = orjson.dumps({**request.json, "attachments": listed}).decode()
    form.add_field("payload_json", payload, content_type="application/json")
    for at, file in enumerate(request.files):
        form.add_field(f"files[{at}]", base64.b64decode(file.base64), filename=file.name)
    return form
