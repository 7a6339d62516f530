"""A round of what is done to a checkout, with a small repository on a loopback GitHub."""

import secrets

from benchmarks.sessions.commands import close
from benchmarks.sessions.person import GREETING

PATCH, PUSHED = "changed**", "Pushed"


async def reviewing(person, repo):
    await _edit(person)
    await person.command("acp diff", "On it", shows=PATCH)
    await person.settled()
    await person.command("acp pr", "On it", shows=PUSHED)
    await _edit(person)
    await person.press("Diff", PATCH)
    await person.settled()
    await person.press("PR", PUSHED)
    await person.settled()
    repo.commit({"news.txt": secrets.token_hex()})
    heard = person.expect("heard:")
    await person.command("acp sync", "On it", shows="Telling the agent of")
    await heard()
    await _edit(person)
    heard = person.expect("heard:")
    await person.command("acp undo", "On it", shows="The files are back")
    await heard()
    await person.settled()
    fork = await person.command("acp fork", "On it", shows=GREETING, in_new_thread=True)
    await close(person.at(fork))


async def _edit(person):
    await person.settled()
    edit = f"tool write; sh echo {secrets.token_hex()} >> README.md"
    await person.message(edit, "that edits a checkout", "1 file changed")
    await person.settled()
