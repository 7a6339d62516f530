"""Usage: python -m benchmarks.sessions [SESSIONS...]

Launches, `drain` and `restore` are single readings. Every other row is a median.
"""

import secrets
import sys
from functools import partial

from benchmarks.rig import rig, run
from benchmarks.sessions import buttons, chores, commands, crowd, dashboard, surface, terminal
from benchmarks.sessions.person import Person
from benchmarks.sessions.sheet import Sheet, report
from tests.support.mock_github import MockGitHub
from tests.support.repos import Repo
from threadfleet.local_redis import free_port

# How many times each round is played, and so how many readings a median has at least.
ROUNDS = {
    commands.looking: 11,
    commands.choosing: 11,
    commands.interrupting: 5,
    commands.rebinding: 5,
    commands.opening: 5,
    buttons.deciding: 5,
    buttons.answering: 5,
    buttons.stopping: 5,
    buttons.recovering: 5,
    dashboard.browsing: 11,
    terminal.inspecting: 3,
    terminal.intervening: 3,
}
CHORE_ROUNDS = 5


async def play(round_, times, person):
    for _ in range(times):
        await round_(person)
        await person.settled()


async def measure(count):
    web = {"port": free_port(), "web": {"token": secrets.token_hex()}}
    async with rig(backend="direct", **web) as fleet:
        files = {f"src/{n}.txt": f"line of file {n}\n" * 50 for n in range(50)}
        async with MockGitHub(Repo(fleet.folder / "host", files)) as github:
            shop = fleet.discord.add_channel("shop")["id"]
            fleet.configure(projects={"shop": github.project | {"channels": [shop]}})
            fleet.env |= github.env
            sheet = Sheet(fleet.redis.client)
            await populate(fleet, sheet, count)

            visitor = Person(fleet, sheet, fleet.discord.channel_id)
            reviewer = await visitor.at(shop).with_session()
            await play(partial(chores.reviewing, repo=github.repo), CHORE_ROUNDS, reviewer)
            for round_, times in ROUNDS.items():
                await play(round_, times, await visitor.with_session())
            await terminal.replacing(visitor)
    if untimed := surface.subjects() - sheet.subjects:
        sys.exit(f"These are not timed: {', '.join(sorted(untimed))}")
    return sheet


async def populate(fleet, sheet, count):
    await fleet.start("projector.first", store={"history_bytes": 0})  # The crowd keeps none.
    await crowd.add_idle_sessions(fleet, count)
    sheet.facts["Redis bytes for each"] = crowd.stored_bytes(fleet.redis.client) // count
    await fleet.stop("projector.first")
    del fleet.settings["store"]
    for name in ("projector", "gateway", "worker"):
        await terminal.launch(fleet, sheet, name)
    sheet.facts |= await crowd.idle_costs(fleet)
    await terminal.launch(fleet, sheet, "web")


async def main():
    counts = sorted(map(int, sys.argv[1:])) or (100, 1000, 10_000)
    report({count: await measure(count) for count in counts})


if __name__ == "__main__":
    run(main)
