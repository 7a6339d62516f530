"""What `/acp fork` does."""

from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.events import Notice
from threadfleet_core.policy import Location
from threadfleet_core.records import Prompt
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_workers.context import Context
from threadfleet_workers.keeper import Keeper
from threadfleet_workers.launch import agent_settings


async def fork(context: Context, keeper: Keeper, session_id: str, chore: Prompt) -> Notice:
    sessions = context.store.sessions
    source = await sessions.find(session_id)
    assert source, "a session is not purged while it has a lease"
    here = source.bound_to or Conversation.parse(source.origin)
    wish = Wish(
        owner=chore.speaker_id,
        at=Location(here.account, source.guild, here.id, source.channel),
        origin=here,
        agent=source.agent,
        backend=source.backend,
        cwd=source.cwd,
        label=chore.text,
    )
    same = {"project": source.project, "start_from": source.start_from, "topic": source.topic}
    forks = agent_settings(context, source).forks
    inherited = source if forks else source.model_copy(update={"agent_session": "", "progress": ""})
    try:
        planned = plan_session(context.settings, wish, has_prompt=False)
        copy = planned.model_copy(update=same | {"id": chore.fork_as})
        if not await sessions.find(copy.id):
            await keeper.snapshots.copy_to(copy.id)
            thread = plan_thread(copy, f"Fork of {source.topic or source.id}", here, forum=None)
            await sessions.spawn(f"fork:{copy.id}", copy, where=thread, forked_from=inherited)
    except Refusal as refusal:
        raise AgentFailure(Cause.CHORE_FAILED, hint=str(refusal)) from refusal
    caveat = (
        "" if forks else " This agent cannot take its conversation along, so only the files went."
    )
    return Notice(text=f"Forked as `{copy.id}`, in a new thread.{caveat}")
