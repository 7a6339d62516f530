"""Turns a request for a session, from a person or an agent, into what the store needs."""

from dataclasses import dataclass
from pathlib import Path

from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.events import ThreadRequested
from threadfleet_core.markdown import code, one_line, shorten
from threadfleet_core.policy import Location, Policy
from threadfleet_core.records import NewSession, Session, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.places import Mode
from threadfleet_core.store.sessions import NewThread

LONGEST_LABEL = 60
LONGEST_THREAD_NAME = 80


@dataclass(frozen=True, kw_only=True)
class Wish:
    owner: str
    at: Location
    origin: Conversation
    agent: str = ""
    mode: Mode = "persistent"
    task: str = ""
    project: str = ""  # when not the channel's
    start_from: str = ""
    cwd: str = ""
    label: str = ""
    backend: str = ""
    parent: Session | None = None
    relay: bool = False
    must_be_confined: bool = False


def plan_session(settings: Settings, wish: Wish, *, has_prompt: bool) -> NewSession:
    """Raises a Refusal if policy forbids it."""
    policy = Policy(settings)
    project = _choose_project(settings, wish)
    agent = (
        wish.agent.strip()
        or (project and settings.projects[project].agent)
        or settings.default_agent
    )
    label, cwd = one_line(wish.label), wish.cwd.strip()
    policy.check_spawn(wish.at, agent, wish.parent, must_be_confined=wish.must_be_confined)
    policy.check_cwd(cwd)
    if has_prompt:
        policy.check_dispatch()
    if len(label) > LONGEST_LABEL or label.casefold().startswith("s_"):
        raise Refusal(f"A label has at most {LONGEST_LABEL} characters and cannot start with `s_`.")
    return NewSession(
        id=new_id("s"),
        agent=agent,
        title=settings.agents[agent].title or agent,
        backend=wish.backend or policy.backend_for(agent),
        mode=wish.mode,
        owner=wish.owner,
        account=wish.at.account,
        guild=wish.at.guild,
        origin=str(wish.origin),
        cwd=cwd,
        label=label,
        project=project,
        start_from=wish.start_from.strip(),
        topic=label or shorten(one_line(wish.task), LONGEST_LABEL),
        verbosity=policy.verbosity_at(wish.at),
        parent=wish.parent.id if wish.parent else "",
        depth=wish.parent.depth + 1 if wish.parent else 0,
        relay=wish.relay,
    )


def _choose_project(settings: Settings, wish: Wish) -> str:
    in_place = Path(wish.cwd.strip()).is_absolute()
    implied = wish.parent.project if wish.parent else Policy(settings).project_at(wish.at)
    project = wish.project.strip() or ("" if in_place else implied)
    if project and project not in settings.projects:
        known = ", ".join(map(code, settings.projects)) or "none"
        raise Refusal(f"There is no project {code(shorten(project, 60))}. This fleet has {known}.")
    if project and in_place:
        raise Refusal("An absolute `cwd` is used in place, so it cannot have a `project`.")
    if wish.start_from.strip() and not project:
        raise Refusal("`from` needs a project. Name one, or spawn in a project's channel.")
    return project


def plan_thread(
    session: NewSession,
    task: str,
    channel: Conversation,
    *,
    forum: bool | None = False,
    on_message: str = "",
    reply_path: str = "",
) -> NewThread:
    name = session.label or one_line(task) or f"{session.title} {session.id}"
    request = ThreadRequested(
        name=shorten(name, LONGEST_THREAD_NAME),
        agent=session.title,
        owner=session.owner,
        task=task,
        forum=forum,
        on_message=on_message,
        reply_path=reply_path,
    )
    return NewThread(channel, request)
