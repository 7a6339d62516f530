"""Runs Threadfleet with one safeguard cut out. Usage: mutant.py SAFEGUARD PROCESS"""

import sys

from threadfleet.main import main
from threadfleet_lua import loader
from threadfleet_projector.discord_api import DiscordApi


def rewrite_lua(path, old, new):
    read = loader._read
    assert old in read(path), f"{path} no longer has the code to cut out"
    loader._read = lambda name: read(name).replace(old, new) if name == path else read(name)


def without_fence():
    rewrite_lua("includes/leases.lua", "token == args.token", "token")
    rewrite_lua("includes/deliveries.lua", '"token") ~= args.token', '"token") == "never"')


def without_started_marker():
    ending = "end_orphaned_run(session, running_run(session))"
    rewrite_lua("includes/leases.lua", ending, "schedule_activation(session)")


def without_nonce():
    send = DiscordApi.send

    async def send_without_nonce(self, request):
        (request.json or {}).pop("enforce_nonce", None)
        return await send(self, request)

    DiscordApi.send = send_without_nonce


globals()[f"without_{sys.argv.pop(1)}"]()
main()
