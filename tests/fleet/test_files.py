"""Files in both directions."""

import base64
import re

from tests.support.agent_tools import call, tool_of
from tests.support.waiting import until


async def test_attachments_reach_the_agent_even_after_their_links_expire(fleet):
    await fleet.start(limits={"upload_bytes": 100_000})
    discord = fleet.discord
    thread = await fleet.spawn(task="await go; say ready")
    paste = "é line\n" * 2000
    discord.say(thread, files={"message.txt": paste.encode()})
    discord.say(thread, "say seen", files={"shot.png": b"\x89PNG-ish", "my data.bin": b"\0\1"})
    discord.say(thread, "say huge", files={"big.bin": bytes(100_001)})
    await fleet.sees(thread, "the limit is 0.1 MB")
    await until(lambda: len(fleet.logged("run_queued")) == 3)
    discord.expire_attachments()
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done", 3)

    _, pasted, attached = fleet.journal("prompt")
    assert paste.strip() in pasted["text"]
    assert base64.b64decode(attached["blocks"][1]["data"]) == b"\x89PNG-ish"
    path = re.findall(r"\[Attached: (.*)\]", attached["text"])[1]
    assert "exit 0: 2" in await fleet.turn(thread, f"sh wc -c < '{path}'")


async def test_the_agent_can_post_a_file_from_its_workspace_only(fleet):
    await fleet.start()
    outside = fleet.folder / "outside.txt"
    outside.write_text("dummy secret")
    thread = await fleet.spawn(
        task=f"sh echo report > 'a b.txt' && ln -s {outside} link && mkfifo pipe"
    )
    await fleet.sees(thread, "exit 0")
    await fleet.sees(thread, "✓ Done")
    server = await tool_of(fleet, thread)
    for path in (str(outside), "link", "../home/.puppet", "pipe", "."):
        assert (await call(server, "post_file", path=path))["status"] == "forbidden", path
    assert (await call(server, "post_file", path="missing"))["status"] == "error"
    assert (await call(server, "post_file", path="a b.txt"))["status"] == "posted"
    [file] = await fleet.discord.until(
        lambda: [it for each in fleet.discord.visible(thread) for it in each["attachments"]]
    )
    assert fleet.discord.file(file) == b"report\n"


async def test_a_folder_that_is_used_in_place_does_not_open_the_services_own_files(fleet):
    fleet.folder.chmod(0o755)
    (fleet.folder / "notes.txt").write_text("public")
    (fleet.folder / ".env").write_text("DUMMY=secret")
    await fleet.start(limits={"workspace_roots": [str(fleet.folder)]})
    server = await tool_of(fleet, await fleet.spawn(cwd=str(fleet.folder)))
    assert (await call(server, "post_file", path=".env"))["status"] != "posted"
    assert (await call(server, "post_file", path="notes.txt"))["status"] == "posted"
