"""Blobs in an S3-compatible store."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from urllib.parse import parse_qsl, unquote, urlsplit

from threadfleet_core.settings.fleet import Settings
from threadfleet_workers.snapshots.manifest import Blobs
from threadfleet_workers.workspaces.programs import Trouble


def bucket_of(settings: Settings) -> "Bucket | None":
    url = settings.snapshots.url
    return _bucket(url.get_secret_value(), settings.store.prefix) if url else None


@cache
def _bucket(url: str, prefix: str) -> "Bucket":
    return Bucket(url, prefix)


class Bucket:
    def __init__(self, url: str, prefix: str) -> None:
        from obstore.store import S3Store  # 15 MB that a fleet without a bucket never loads

        parts = urlsplit(url)
        name, _, folder = parts.path.strip("/").partition("/")
        self._store = S3Store(
            name,
            prefix=f"{folder}/{prefix}".lstrip("/"),
            endpoint=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
            access_key_id=unquote(parts.username or ""),
            secret_access_key=unquote(parts.password or ""),
            region=dict(parse_qsl(parts.query)).get("region", "us-east-1"),
            client_options={"allow_http": parts.scheme == "http"},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
        )

    async def put(self, session: str, blobs: Blobs) -> None:
        with _trouble():
            puts = (self._store.put_async(f"{session}/{name}", it) for name, it in blobs.items())
            await asyncio.gather(*puts)

    async def get(self, session: str, names: Sequence[str]) -> list[bytes | None]:
        with _trouble():
            return await asyncio.gather(*(self._get(f"{session}/{name}") for name in names))

    async def names(self, session: str) -> set[str]:
        with _trouble():
            listing = await self._store.list(f"{session}/").collect_async()
        return {each["path"].rpartition("/")[2] for each in listing}

    async def drop(self, session: str, names: Collection[str]) -> None:
        if names:
            with _trouble():
                await self._store.delete_async([f"{session}/{name}" for name in names])

    async def _get(self, path: str) -> bytes | None:
        try:
            return bytes(await (await self._store.get_async(path)).bytes_async())
        except FileNotFoundError:
            return None


@contextmanager
def _trouble() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError) as error:
        hint = (
            "The snapshot store did not answer, or refused. An operator can check `snapshots.url`."
        )
        raise Trouble(hint, str(error)) from None
