"""Who may look: whoever has the token, as a bearer token or as a browser's password."""

import base64
import hashlib
import hmac
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import SecretStr

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Threadfleet", charset="UTF-8"'}


def require_token(token: SecretStr | None, *, open_paths: Collection[str]) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in open_paths:
            return await handler(request)
        if not token:
            raise web.HTTPForbidden(text="Set THREADFLEET_WEB__TOKEN to turn this page on.\n")
        offered = _offered(request.headers.get("Authorization", ""))
        if not _is_same(offered, token.get_secret_value().encode()):
            text = "Give web.token as the password, with any user name, or as a bearer token.\n"
            raise web.HTTPUnauthorized(text=text, headers=CHALLENGE)
        return await handler(request)

    return check


def _offered(header: str) -> bytes:
    scheme, _, credentials = header.partition(" ")
    try:
        match scheme.lower():
            case "bearer":
                return credentials.strip().encode()
            case "basic":
                return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        pass
    return b""


def _is_same(one: bytes, other: bytes) -> bool:
    # Digests have one length, so the time taken does not tell the token's either.
    return hmac.compare_digest(hashlib.sha256(one).digest(), hashlib.sha256(other).digest())
