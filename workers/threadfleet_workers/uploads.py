"""Brings a message's attachments to the agent. They are fetched when their turn comes."""

import asyncio
import base64
import re
from pathlib import Path

import aiohttp

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.markdown import code
from threadfleet_core.records import Image, Prompt, Upload
from threadfleet_core.settings.fleet import Settings

# What the models take.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
LARGEST_IMAGE = 3_500_000
LARGEST_PASTE = 100_000
PASTE = "message.txt"  # Discord's name for a message that was too long
PATIENCE = 120


async def receive(settings: Settings, folder: Path, prompt: Prompt, sees_images: bool) -> Prompt:
    notes, images = [], []
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=PATIENCE)) as http:
        for upload in prompt.uploads:
            try:
                content = await _fetch(http, settings, upload, prompt.source)
                file = await asyncio.to_thread(_save, folder, upload, content)
            except (aiohttp.ClientError, OSError, LookupError) as error:
                hint = f"It was {code(upload.name)}."
                raise AgentFailure(Cause.UPLOAD_FAILED, type(error).__name__, hint=hint) from None
            notes.append(f"[Attached: {file}]")
            if sees_images and upload.media_type in IMAGE_TYPES and len(content) <= LARGEST_IMAGE:
                encoded = base64.b64encode(content).decode()
                images.append(Image(media_type=upload.media_type, base64=encoded))
            elif upload.name == PASTE and len(content) <= LARGEST_PASTE:
                notes.append(content.decode(errors="replace"))
    text = "\n".join([*notes, prompt.text]).strip()
    return prompt.model_copy(update={"text": text, "images": tuple(images)})


async def _fetch(
    http: aiohttp.ClientSession, settings: Settings, upload: Upload, source: str
) -> bytes:
    async with http.get(upload.url) as response:
        if response.ok:
            return await response.read()
    # Its address may have expired while it waited. The message has a new one.
    _, account, channel, message = source.split(":")
    url = f"{settings.discord_api_url.rstrip('/')}/channels/{channel}/messages/{message}"
    headers = {"Authorization": f"Bot {settings.tokens[account]}"}
    async with http.get(url, headers=headers, raise_for_status=True) as response:
        found = await response.json()
    parts = [found, *(it["message"] for it in found.get("message_snapshots", ()))]
    addresses = {file["id"]: file["url"] for part in parts for file in part["attachments"]}
    async with http.get(addresses[upload.id], raise_for_status=True) as response:
        return await response.read()


def _save(folder: Path, upload: Upload, content: bytes) -> Path:
    name = re.sub(r"[^\w. -]", "_", upload.name)[-60:]
    file = folder / f"{upload.id}-{name}"
    file.write_bytes(content)
    file.chmod(0o644)
    return file
