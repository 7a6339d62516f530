"""The long run: `make chaos`."""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.storm import chaos_fleet, weather


async def main(seed, turns, faults, backend):
    folder, began = Path(tempfile.mkdtemp(prefix="chaos-")), time.monotonic()
    print(f"seed {seed}; logs in {folder}", flush=True)
    async with chaos_fleet(folder, seed) as fleet:
        fleet.configure(backend=backend, limits={"sessions_per_worker": 16})
        violations, crowd, storm = await weather(
            fleet, seed=seed, turns=turns, faults=faults, threads=36, every=0.3
        )
        for thread in fleet.discord.threads():  # they are left only if something went wrong
            shown = "\n---\n".join(fleet.discord.bot_texts(thread["id"]))
            (folder / f"{thread['id']}.txt").write_text(shown)
    print(f"{crowd.turns} turns in {len(crowd.posted)} threads, {time.monotonic() - began:.0f} s")
    print(f"{storm.faults.total()} faults: {dict(storm.faults)}")
    print(f"endings: {dict(crowd.endings)}")
    print(f"{len(violations)} violations", *violations[:50], sep="\n")
    return bool(violations)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--backend", default="acpx")
parser.add_argument("--turns", type=int, default=10_000)
parser.add_argument("--faults", type=int, default=500)
sys.exit(asyncio.run(main(**vars(parser.parse_args()))))
