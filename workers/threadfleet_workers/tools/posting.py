"""What the `post_file` tool does."""

import asyncio
import base64
import os
import stat
from pathlib import Path

from threadfleet_core.errors import Refusal
from threadfleet_core.events import File
from threadfleet_workers.allowance import FILE_BYTES
from threadfleet_workers.tools.callers import Caller


async def post_file(caller: Caller, path: str) -> dict[str, str]:
    try:
        name, content = await asyncio.to_thread(_read, caller, path)
    except Refusal as refusal:
        return {"status": "forbidden", "error": str(refusal)}
    except (OSError, ValueError):
        return {"status": "error", "error": "there is no such file in your workspace"}
    caller.emit(File(name=name, base64=base64.b64encode(content).decode()))
    return {"status": "posted"}


def _read(caller: Caller, path: str) -> tuple[str, bytes]:
    root = Path(caller.cwd if Path(caller.cwd).is_absolute() else caller.workspace).resolve()
    file = (caller.workspace / caller.cwd / path).resolve()
    if not file.is_relative_to(root):
        raise Refusal("only files in your workspace can be posted")
    # We can read more than the agent can, and it may be swapping links in as we look.
    descriptor = os.open(root, os.O_RDONLY)
    try:
        for part in file.relative_to(root).parts:
            inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Refusal("that is not a regular file")
        content = os.read(descriptor, FILE_BYTES + 1)
    finally:
        os.close(descriptor)
    if len(content) > FILE_BYTES:
        raise Refusal(f"a turn may post {FILE_BYTES // 10**6} MB of files")
    return file.name, content
