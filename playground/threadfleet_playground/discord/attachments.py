"""Files on messages, and the signed links that serve them."""

import mimetypes
import secrets
import time
from urllib.parse import quote

from aiohttp import web

from .objects import Json
from .state import State, Upload

ROUTE = "/attachments/{attachment_id}/{filename}"
LINK_LIFETIME_S = 24 * 3600


def store(state: State, upload: Upload) -> Json:
    attachment = {"id": state.new_id(), "filename": upload.filename, "size": len(upload.data)}
    if content_type := mimetypes.guess_type(upload.filename)[0]:
        attachment["content_type"] = content_type
    sign(state, attachment)
    state.files[str(attachment["id"])] = attachment, upload.data
    return attachment


def sign(state: State, attachment: Json) -> None:
    """Give the attachment a new link; the one before it stops working."""
    path = ROUTE.format(attachment_id=attachment["id"], filename=quote(attachment["filename"], ""))
    query = f"ex={int(time.time()) + LINK_LIFETIME_S:x}&hm={secrets.token_hex(16)}"
    attachment["url"] = attachment["proxy_url"] = f"{state.origin}{path}?{query}"


async def serve(state: State, request: web.Request) -> web.Response:
    attachment, data = state.files.get(request.match_info["attachment_id"], ({}, b""))
    if not attachment or not attachment["url"].endswith(f"?{request.query_string}"):
        raise web.HTTPNotFound(text="This content is no longer available.")
    # The chat page shares this origin, so an uploaded page must never run here.
    headers = {
        "Content-Type": attachment.get("content_type", "application/octet-stream"),
        "Content-Disposition": "attachment",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return web.Response(body=data, headers=headers)
