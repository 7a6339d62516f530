"""Clicks on the projector's buttons. The outcome reaches the thread as an event."""

from threadfleet_core.buttons import Button
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.review import ask_for

_ALREADY = {
    "allow_once": "was already allowed by <@{by}>",
    "allow_always": "was already allowed by <@{by}>",
    "reject_once": "was already denied by <@{by}>",
    "reject_always": "was already denied by <@{by}>",
    "expired": "expired before anyone answered, and was denied. Ask the agent to try again",
    "withdrawn": "was withdrawn, because its turn has ended",
}


@answered
async def press(call: Call, button: Button) -> str | None:
    store, by = call.store, call.person.id
    match button.action:
        case "permit":
            decision = await store.runs.decide(
                call.idem, button.subject, choice=int(button.choice), by=by
            )
            if decision.late:
                return f"That request {_ALREADY[decision.outcome].format(by=decision.by)}."
        case "stop":
            session = await call.session(button.session)
            await store.runs.cancel(call.idem, session.id, by=by, run=button.subject)
        case "diff" | "pr":
            return await ask_for(call, button.action, session=button.session)
        case "continue":
            call.policy.check_dispatch()
            await call.session(button.session)
            await store.runs.carry_on(
                call.idem, button.session, button.subject, requester=by, origin=call.here
            )
        case "fresh":
            session = await call.managed_session(button.session)
            await store.sessions.reset(call.idem, session.id, by=by, if_failed=True)
    return None
