"""Clicks on the projector's buttons. The outcome reaches the thread as an event."""

from threadfleet_core.buttons import Button
from threadfleet_gateway import approvals
from threadfleet_gateway.calls import Call, Interaction, answered
from threadfleet_gateway.commands.history import reopen_here
from threadfleet_gateway.commands.review import acknowledge, ask_for
from threadfleet_gateway.digests import prime


async def press(interaction: Interaction, button: Button) -> None:
    match button.action:
        case "permit":
            await approvals.decide(interaction, button)
        case "pick" | "form" | "submit" | "skip":
            await approvals.answer(interaction, button)
        case _:
            await _control(interaction, button)


@answered
async def _control(call: Call, button: Button) -> str | None:
    store, by = call.store, call.person.id
    match button.action:
        case "stop":
            session = await call.session(button.session)
            await store.runs.cancel(call.idem, session.id, by=by, run=button.subject)
        case "diff" | "pr":
            if ahead := await ask_for(call, button.action, session=button.session):
                return acknowledge(ahead)
        case "continue":
            call.policy.check_dispatch()
            await call.session(button.session)
            await store.runs.carry_on(
                call.idem, button.session, button.subject, requester=by, origin=call.here
            )
        case "fresh":
            call.policy.check_dispatch()
            session = await call.managed_session(button.session)
            await store.sessions.reset(call.idem, session.id, by=by, if_failed=True)
            await prime(call, session)
        case "reopen":
            await reopen_here(call, button.session)
    return None
