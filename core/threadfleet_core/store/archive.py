"""A backup's file: gzipped JSON lines, which any version of Redis or Valkey can be filled from."""

import base64
import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from threadfleet_core.errors import SetupError

KIND = "threadfleet backup 1"
BATCH = 500


class Record(NamedTuple):
    """One key."""

    name: bytes  # without the prefix
    type: str
    ttl: int  # milliseconds, or -1
    value: Any  # bytes, or nested lists of them, as read_keys.lua returns it

    def commands(self, prefix: str) -> Iterator[tuple[Any, ...]]:
        """What creates it, in order."""
        key, value = f"{prefix}:".encode() + self.name, self.value
        match self.type:
            case "string":
                yield "SET", key, value
            case "hash" | "list" | "set" | "zset":
                verb = {"hash": "HSET", "list": "RPUSH", "set": "SADD", "zset": "ZADD"}[self.type]
                parts = value[::-1] if self.type == "zset" else value  # ZADD wants scores first
                for start in range(0, len(parts), BATCH):
                    yield verb, key, *parts[start : start + BATCH]
            case "stream":
                entries, groups = value
                for entry, fields in entries:
                    yield "XADD", key, entry, *fields
                if not entries:
                    yield "XADD", key, "MAXLEN", 0, "0-1", "", ""
                for group, position in groups:
                    yield "XGROUP", "CREATE", key, group, position
            case _:
                yield "RESTORE", key, 0, value
        if self.ttl >= 0:
            yield "PEXPIRE", key, self.ttl


class Archive(NamedTuple):
    taken_at: int  # Unix milliseconds, by Redis's clock
    records: list[Record]


def save(archive: Archive, path: Path) -> None:
    """The file is replaced whole or not at all, and only its owner can read it."""
    records = archive.records
    header = {"kind": KIND, "taken_at": archive.taken_at, "keys": len(records)}
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            with draft.open("wb") as file:
                with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3) as packed:
                    packed.write(_line(header))
                    for start in range(0, len(records), BATCH):
                        packed.write(
                            b"".join(map(_line, map(tuple, records[start : start + BATCH])))
                        )
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def load(path: Path) -> Archive:
    try:
        with gzip.open(path) as file:
            lines = map(orjson.loads, file)
            header = next(lines)
            records = [Record(_read(name), kind, ttl, _read(it)) for name, kind, ttl, it in lines]
        if (header["kind"], header["keys"]) == (KIND, len(records)):
            return Archive(int(header["taken_at"]), records)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, KeyError, StopIteration):
        pass
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    raise SetupError(f"{path} is not a whole backup that this Threadfleet can read. Try another.")


def _line(value: object) -> bytes:
    try:  # Most keys hold only text, which needs no call to Python for each part.
        return orjson.dumps(value, default=bytes.decode) + b"\n"
    except orjson.JSONEncodeError:
        return orjson.dumps(value, default=_spell) + b"\n"


def _spell(value: bytes) -> object:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [_read(each) for each in value]
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])
