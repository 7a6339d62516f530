"""Every rule on who may do what. Counted limits are in the scripts, where they are atomic."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from threadfleet_core.errors import Code, Refusal
from threadfleet_core.events import OptionKind, PermissionRequest
from threadfleet_core.grants import other_input
from threadfleet_core.markdown import code, shorten
from threadfleet_core.records import Offer, Session
from threadfleet_core.settings.agents import AgentSettings, Permissions
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.places import ChannelSettings, Verbosity
from threadfleet_core.shell import matching_rule

EFFORT_OPTIONS = ("thought_level", "effort", "reasoning_effort")
# Options that cannot change how often an agent asks.
_HARMLESS_OPTIONS = ("model", *EFFORT_OPTIONS)
_READING_TOOLS = ("read", "search")


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    roles: frozenset[str] = frozenset()
    owns_bot: bool = False  # the Discord application's owner, or on its team


class Location(NamedTuple):
    """Where a request was made. `parent` is a thread's channel."""

    account: str
    guild: str
    channel: str
    parent: str = ""


class Ruling(NamedTuple):
    """An answer that needs no person, and the setting or rule that gave it."""

    outcome: OptionKind
    rule: str


class Policy:
    """Each `check` raises a Refusal that names the setting behind it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def is_admin(self, person: Person) -> bool:
        access = self._settings.access
        return _is_listed(person, access.admins, access.admin_roles)

    @property
    def has_role_rules(self) -> bool:
        access, projects = self._settings.access, self._settings.projects.values()
        return bool(access.roles or access.admin_roles or any(each.roles for each in projects))

    def may_use(self, person: Person) -> bool:
        access = self._settings.access
        is_named_admin = bool(access.admins or access.admin_roles) and self.is_admin(person)
        return is_named_admin or _is_listed(person, access.users, access.roles)

    def check_access(self, person: Person) -> None:
        if not self.may_use(person):
            raise Refusal(
                "You do not have access to this bot. An operator can add you to `access.users` "
                "or `access.roles`."
            )

    @property
    def has_approvers(self) -> bool:
        return bool(self._settings.access.approvers or self._settings.access.approver_roles)

    def check_decides(self, person: Person, project: str) -> None:
        access = self._settings.access
        if not self.has_approvers:
            self.check_access(person)
            self.check_project(person, project)
        elif not (
            self.is_admin(person) or _is_listed(person, access.approvers, access.approver_roles)
        ):
            raise Refusal(
                "Only an approver or an admin may decide that, so it is still open "
                "(`access.approvers`, `access.approver_roles`)."
            )

    def ruling(
        self, session: Session, request: PermissionRequest, *, foreign_code: bool
    ) -> Ruling | None:
        """How the settings answer a permission request, if they do."""
        agent = self._settings.agents.get(session.agent)
        if outcome := automatic_answer(agent.permissions if agent else "deny-all", request):
            return Ruling(outcome, f"agents.{session.agent}.permissions")
        project = self._settings.projects.get(session.project)
        is_plain = request.kind == "execute" and request.can_allow_once and not other_input(request)
        # In a stranger's checkout, `npm test` runs whatever the stranger likes.
        if not project or not is_plain or foreign_code:
            return None
        rule = matching_rule(project.allow, request.command)
        return Ruling("allow_once", f"projects.{session.project}.allow: {rule}") if rule else None

    def check_manages(self, person: Person, session: Session) -> None:
        if person.id != session.owner and not self.is_admin(person):
            raise Refusal(
                f"Only the session's owner, <@{session.owner}>, or an admin may do that "
                "(`access.admin_roles`)."
            )

    def barred_projects(self, person: Person) -> tuple[str, ...]:
        projects = () if self.is_admin(person) else self._settings.projects.items()
        return tuple(
            name for name, it in projects if it.roles and person.roles.isdisjoint(it.roles)
        )

    def check_project(self, person: Person, project: str) -> None:
        if project in self.barred_projects(person):
            raise Refusal(f"You lack a role that this project needs (`projects.{project}.roles`).")

    def project_at(self, at: Location) -> str:
        """The project that a thread is listed for, or else its channel."""
        projects = self._settings.projects.items()
        listed = (
            name for id_ in (at.channel, at.parent) for name, it in projects if id_ in it.channels
        )
        return next(listed, "")

    def verbosity_at(self, at: Location) -> Verbosity:
        entries = (self._settings.channels.get(each) for each in (at.channel, at.parent))
        return next((each.verbosity for each in entries if each and each.verbosity), "normal")

    def check_enabled(self) -> None:
        if not self._settings.enabled:
            raise Refusal(f"Threadfleet is switched off (`enabled`, `{Code.DISPATCH_DISABLED}`).")

    def check_dispatch(self) -> None:
        self.check_enabled()
        if not self._settings.dispatch.enabled:
            raise Refusal(
                "Prompts are switched off, so this was not run "
                f"(`dispatch.enabled`, `{Code.DISPATCH_DISABLED}`)."
            )

    def check_spawn(
        self,
        at: Location,
        agent: str,
        parent: Session | None = None,
        *,
        must_be_confined: bool = False,
    ) -> None:
        self.check_enabled()
        setting, enabled = self._spawn_switch(at)
        if not enabled:
            raise Refusal(f"New sessions are switched off here (`{setting}`).")
        if parent:
            self._check_may_have_children(parent)
        # All of a fleet's sessions are confined alike, so a confined caller's child is too.
        if must_be_confined and self._settings.sandbox == "off":
            raise Refusal("This fleet does not confine its agents (`sandbox`).")
        if agent not in self._settings.agents:
            near = get_close_matches(agent, self.spawnable_agents(), n=1)
            known = ", ".join(map(code, near or self.spawnable_agents()))
            hint = f"Did you mean {known}?" if near else f"Choose from {known}."
            raise Refusal(f"There is no agent {code(shorten(agent, 60))}. {hint}")
        if agent not in self.spawnable_agents():
            raise Refusal(f"The agent {code(agent)} is not in `allowed_agents`.")

    def spawnable_agents(self) -> list[str]:
        return list(self._settings.allowed_agents or self._settings.agents)

    def backend_for(self, agent: str) -> str:
        return self._settings.agents[agent].backend or self._settings.backend

    def configured_binding(self, at: Location) -> ChannelSettings | None:
        entries = (self._settings.channels.get(each) for each in (at.channel, at.parent))
        entry = next((each for each in entries if each and each.agent), None)
        return entry if entry and entry.account == at.account else None

    def check_cwd(self, cwd: str) -> None:
        """What can be told without the worker's disk. `resolve_cwd` has the last word."""
        if "\0" in cwd or cwd.startswith("~"):
            raise Refusal("`cwd` must be a plain path, without `~`.")
        if ".." in PurePosixPath(cwd).parts:
            raise Refusal("`cwd` may not contain `..`.")
        self._confine(cwd, Path("/workspace"), resolve=Path)

    def resolve_cwd(self, cwd: str, workspace: Path) -> Path:
        return self._confine(cwd, workspace, resolve=Path.resolve)

    def check_choice(self, person: Person, session: Session, offer: Offer, value: str) -> None:
        """Which modes ask less cannot be read from ACP, so any that is not listed might."""
        agent = self._settings.agents.get(session.agent)
        if offer.key in _HARMLESS_OPTIONS or self.is_admin(person):
            return
        if not (agent and _asks_as_often(agent, offer.key, value)):
            raise Refusal(
                "Only an admin may choose that, since it may make the agent ask less "
                f"(`access.admin_roles`, `agents.{session.agent}.open_modes`)."
            )

    def _confine(self, cwd: str, workspace: Path, resolve: Callable[[Path], Path]) -> Path:
        is_absolute = Path(cwd).is_absolute()
        roots = map(Path, self._settings.limits.workspace_roots) if is_absolute else [workspace]
        folder = resolve(workspace / cwd)
        if any(folder.is_relative_to(resolve(root)) for root in roots):
            return folder
        if is_absolute:
            raise Refusal("That `cwd` is not under any of `limits.workspace_roots`.")
        raise Refusal("That `cwd` leads outside the session's workspace.")

    def _spawn_switch(self, at: Location) -> tuple[str, bool]:
        settings = self._settings
        for name, entry in (
            (f"accounts.{at.account}", settings.accounts.get(at.account)),
            (f"channels.{at.channel}", settings.channels.get(at.channel)),
            (f"channels.{at.parent}", settings.channels.get(at.parent)),
            (f"guilds.{at.guild}", settings.guilds.get(at.guild)),
        ):
            if entry and entry.spawn.enabled is not None:
                return f"{name}.spawn.enabled", entry.spawn.enabled
        return "spawn.enabled", settings.spawn.enabled

    def _check_may_have_children(self, parent: Session) -> None:
        spawn, agent = self._settings.spawn, self._settings.agents.get(parent.agent)
        if not spawn.by_agents:
            raise Refusal("Agents may not spawn sessions (`spawn.by_agents`).")
        if not (agent and agent.may_spawn):
            raise Refusal(f"This agent may not spawn sessions (`agents.{parent.agent}.may_spawn`).")
        if parent.depth >= spawn.max_depth:
            raise Refusal("This session is too far from a person to spawn (`spawn.max_depth`).")


def automatic_answer(rule: Permissions, request: PermissionRequest) -> OptionKind | None:
    """How the rule answers a permission request, or None if a person must."""
    if rule == "deny-all":
        return "reject_once"
    if rule == "approve-all" or (rule == "approve-reads" and request.kind in _READING_TOOLS):
        return "allow_once"
    return None


def _is_listed(person: Person, users: tuple[str, ...], roles: tuple[str, ...]) -> bool:
    if not users and not roles:
        return person.owns_bot
    return person.id in users or not person.roles.isdisjoint(roles)


def _asks_as_often(agent: AgentSettings, option: str, value: str) -> bool:
    return (
        agent.permissions == "approve-all"
        or agent.options.get(option) == value
        or (option == "mode" and value in agent.open_modes)
    )
