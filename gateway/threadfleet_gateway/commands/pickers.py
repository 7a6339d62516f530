"""Suggestions for the options that several commands have."""

from discord import app_commands

from threadfleet_gateway.calls import MOST_CHOICES, Call, suggesting


@suggesting
async def _sessions(call: Call, typed: str) -> list[tuple[str, str]]:
    page = await call.store.sessions.page(count=MOST_CHOICES, prefix=typed)
    return [
        (" · ".join(filter(None, (each.label, each.id, each.title, each.state))), each.id)
        for each in page.sessions
    ]


@suggesting
async def _agents(call: Call, typed: str) -> list[tuple[str, str]]:
    titles = {name: call.settings.agents[name].title for name in call.policy.spawnable_agents()}
    named = [(f"{name} ({title})" if title else name, name) for name, title in titles.items()]
    named.sort(key=lambda agent: agent[1] != call.settings.default_agent)
    return [agent for agent in named if typed.strip().casefold() in agent[0].casefold()]


@suggesting
async def _projects(call: Call, typed: str) -> list[tuple[str, str]]:
    allowed = call.settings.projects.keys() - call.policy.barred_projects(call.person)
    return [(name, name) for name in sorted(allowed) if typed.strip().casefold() in name.casefold()]


picks_project = app_commands.autocomplete(project=_projects)
picks_session = app_commands.autocomplete(session=_sessions)
picks_agent = app_commands.autocomplete(agent=_agents)
