"""Rounds of the operator's commands, each from launch to exit, or to ready for a process."""

import json

from benchmarks.sessions.person import DONE
from benchmarks.sessions.sheet import Row
from tests.support.fleet import PATIENCE, READY
from tests.support.waiting import until

GROUP = "The command line"


async def launch(fleet, sheet, name):
    """A gateway is ready once it has looked for missed messages."""
    event = "caught_up" if name == "gateway" else READY[name]
    with sheet.timing(Row("Processes, to ready", f"threadfleet {name}")):
        fleet.launch(name)
        await until(lambda: fleet.logged(event, name), PATIENCE)


async def _run(person, prints, name, *arguments):
    flags = " ".join(it for it in arguments if it.startswith("--"))
    with person.sheet.timing(Row(GROUP, f"threadfleet {name}", flags)):
        done = await person.fleet.cli(name, *arguments)
    assert done.returncode == 0, f"{name}: {done.stdout}{done.stderr}"
    assert prints in done.stdout, f"{name}: {done.stdout}"
    return done.stdout


async def inspecting(person):
    session = person.session
    await _run(person, session, "sessions")
    await _run(person, session, "show", session)
    await _run(person, "done", "events", session)
    await _run(person, "allow_once", "approvals")
    await _run(person, "ready", "workers")
    await _run(person, "No stale bindings", "stale")
    await _run(person, "No stuck deliveries", "stuck")
    await _run(person, "A projector is running", "doctor")
    await _run(person, "Agents can be confined", "doctor", "--release")
    await _run(person, "Wrote", "backup", "backup.gz")


async def intervening(person):
    fleet = person.fleet
    await _run(person, "Paused", "pause")
    await _run(person, "Resumed", "resume")
    await _run(person, "due now", "retry", person.session)
    await person.say("say working; sleep 60", "working")
    await _run(person, "Stopping the turn", "cancel", person.session)

    answered = person.expect(DONE, in_new_thread=True)
    session = (
        await _run(person, "s_", "start", fleet.discord.channel_id, "tool write; keep")
    ).strip()
    await person.at(await answered()).settled()
    await _run(person, "Exported", "export", session, session)
    assert any((fleet.folder / session).iterdir())
    await _run(person, "Closed", "close", session)


async def replacing(person):
    """The fleet is then no longer the one that was measured, so this comes last."""
    [worker] = json.loads(await _run(person, "slots", "workers", "--json"))["workers"]
    await _run(person, "Drained", "drain", worker["id"])
    await _run(person, "Restored", "restore", "backup.gz", "--replace")
