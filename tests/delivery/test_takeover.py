"""A projector dies or freezes, and another carries on."""

import asyncio
import itertools
import signal

import pytest

from tests.delivery.rig import Rig
from tests.support.waiting import until
from threadfleet_core.events import File
from threadfleet_core.store import open_store

DELIVERY_SCRIPTS = ("begin_request", "settle_delivery", "bind_thread")


class Trap:
    """Stops a projector just before or just after its nth script. Its requests lie between."""

    def __init__(self, point):
        self.left, self.sprung = point, False

    def __call__(self, store):
        run = store.scripts.run

        async def trapped(script, **args):
            await self._pass(script)
            reply = await run(script, **args)
            await self._pass(script)
            return reply

        store.scripts.run = trapped

    async def _pass(self, script):
        if script in DELIVERY_SCRIPTS:
            self.left -= 1
            if self.left < 0:
                self.sprung = True
                await asyncio.Future()


async def die_at(rig, point, session):
    """Whether the projector got that far. Either way, the session has been delivered."""
    trap = Trap(point)
    doomed = rig.start(tamper=trap)
    await until(lambda: trap.sprung or rig.is_delivered(session))
    await rig.kill(doomed)
    rig.expire_claims()
    heir = rig.start()
    await until(lambda: rig.is_delivered(session))
    await rig.kill(heir)
    return trap.sprung


@pytest.mark.parametrize("way", ["starter", "forum", "mention", "starter, nonce forgotten"])
async def test_dying_at_any_point_of_opening_a_thread_and_posting_in_it(rig, way):
    discord = rig.discord
    if "forgotten" in way:
        discord.rules.nonce_window_s = 0
        rig.configure(discord={"nonce_window": "1ms"})
    channel = discord.add_channel("here", forum=way == "forum")["id"]
    for point in itertools.count():
        mention = discord.say(channel, "hello")["id"] if way == "mention" else ""
        session = await rig.spawn(channel, forum=way == "forum", on_message=mention)
        await rig.write(session, "the answer", end=True)
        has_died = await die_at(rig, point, session)

        assert len(discord.threads()) == point + 1
        assert len(discord.visible(channel)) == (0 if way == "forum" else point + 1)
        thread = discord.threads()[-1]["id"]
        assert rig.session_of(thread) == session
        assert not rig.redis.hexists(f"tf:binding:discord:main:{thread}", "opening")
        assert rig.texts(thread)[way == "forum" :] == ["the answer"]
        if not has_died:
            break
    assert point > 12


@pytest.mark.parametrize("identity", ["bot", "webhook"])
async def test_dying_at_any_point_of_an_edit_and_the_next_create(rig, identity):
    rig.configure(discord={"nonce_window": "1ms"}, stream={"identity": identity})
    for point in itertools.count():
        thread, session = await rig.bind()
        await rig.write(session, "one")
        await die_at(rig, 1000, session)
        await rig.write(session, " two", end=True)
        await rig.write(session, "three", end=True)
        has_died = await die_at(rig, point, session)
        assert rig.texts(thread) == ["one two", "three"]
        if not has_died:
            break
    assert point > 6


@pytest.mark.parametrize("fate", ["frozen", "dead"])
async def test_an_edit_that_lands_after_its_projectors_claim_is_undone(rig, fate):
    first = rig.start(discord={"nonce_window": "1m" if fate == "frozen" else "1s"})
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    late = rig.faults.inject("hang_before", "update_message")
    await rig.write(session, " two")
    await rig.discord.until(lambda: late.hits)
    if fate == "dead":
        await rig.kill(first)
    await rig.write(session, " three", end=True)
    rig.expire_claims()
    rig.start()
    await rig.shows(thread, "one two three")
    rig.faults.clear()
    await rig.shows(thread, "one two")
    await rig.shows(thread, "one two three")


@pytest.mark.parametrize("identity", ["bot", "webhook"])
async def test_a_frozen_projectors_duplicate_is_deleted(rig, identity):
    rig.discord.rules.nonce_window_s = 0
    rig.start(stream={"identity": identity})
    thread, session = await rig.greeted()
    late = rig.faults.inject("hang_before", "create_message", "execute_webhook")
    await rig.write(session, "once", end=True)
    await rig.discord.until(lambda: late.hits)
    rig.expire_claims()
    rig.start()
    await rig.shows(thread, "once")
    rig.faults.clear()
    await rig.shows(thread, "once", "once")
    await rig.shows(thread, "once")


async def test_a_file_that_was_taken_over_does_not_stay_in_the_ledger(rig):
    first = rig.start()
    thread, session = await rig.greeted()
    held = rig.faults.inject("hang_after", "create_message")
    await rig.emit(session, File(name="a.txt", base64="YWJj" * 50_000, caption="Here"))
    await rig.discord.until(lambda: held.hits)
    await rig.kill(first)
    rig.expire_claims()
    rig.start()
    assert len(await rig.finally_shown(thread, session)) == 1
    assert len(rig.redis.hget(f"tf:session:{session}:delivery", "state")) < 2000


async def test_a_real_projector_is_stopped_in_one_send_and_another_killed_in_the_next(fleet):
    rig = Rig(fleet.discord, fleet.redis, logs=[])
    hasty = {"discord": {"request_timeout": "500ms"}, "recovery": {"lease": "1s"}}
    await fleet.start("projector.1", **hasty)
    async with open_store(rig.settings) as rig.store:
        thread, session = await rig.greeted()
        for name, number, then in (
            ("projector.1", signal.SIGSTOP, lambda: fleet.launch("projector.2")),
            (
                "projector.2",
                signal.SIGKILL,
                lambda: fleet.send_signal("projector.1", signal.SIGCONT),
            ),
        ):
            stored = rig.faults.inject("hang_after", "create_message", text=name)
            await rig.notify(session, name)
            await rig.discord.until(lambda stored=stored: stored.hits, 30)
            fleet.send_signal(name, number)
            then()
        await rig.notify(session, "end")
        assert await rig.finally_shown(thread, session) == ["projector.1", "projector.2", "end"]
    assert len(fleet.logged("delivery_taken_over")) == 2
