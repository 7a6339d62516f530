"""What the `post_file` tool does."""

import asyncio
import base64
from pathlib import Path

from threadfleet_core.errors import Refusal
from threadfleet_core.events import File
from threadfleet_core.policy import Policy
from threadfleet_workers.allowance import FILE_BYTES
from threadfleet_workers.tools.callers import Caller
from threadfleet_workers.workspaces.programs import Trouble, run

PATIENCE = 30


async def post_file(policy: Policy, caller: Caller, path: str) -> dict[str, str]:
    try:
        name, content = await asyncio.wait_for(_read(policy, caller, path), PATIENCE)
    except Refusal as refusal:
        return {"status": "forbidden", "error": str(refusal)}
    except (Trouble, OSError, ValueError):
        return {"status": "error", "error": "your workspace has no such file that you can read"}
    caller.emit(File(name=name, base64=base64.b64encode(content).decode()))
    return {"status": "posted"}


async def _read(policy: Policy, caller: Caller, path: str) -> tuple[str, bytes]:
    cell, in_place = caller.cell, Path(caller.cwd).is_absolute()
    cwd = policy.resolve_cwd(caller.cwd, cell.work)
    file = (cwd / path).resolve()
    if not file.is_relative_to(cwd if in_place else cell.work.resolve()):
        raise Refusal("only files in your workspace can be posted")
    if file.exists() and not file.is_file():
        raise Refusal("that is not a regular file")
    # With the session's rights: we can read more than it can, and it may be swapping links in.
    head = ("head", "-c", str(FILE_BYTES + 1), "--", str(file))
    command = cell.command(head, readable=[str(cwd)] * in_place)
    content = await run(command, cell.environment(), cwd=cell.work)
    if len(content) > FILE_BYTES:
        raise Refusal(f"a turn may post {FILE_BYTES // 10**6} MB of files")
    return file.name, content
