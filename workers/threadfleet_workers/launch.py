"""A session's folders, and the command and environment that its agent starts with."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from threadfleet_core import tools
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.markdown import code
from threadfleet_core.policy import Policy
from threadfleet_core.presets import CWD, session_meta
from threadfleet_core.records import Session
from threadfleet_core.settings.agents import AgentSettings
from threadfleet_core.settings.projects import McpServerSettings
from threadfleet_workers.backends.interface import Launch
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context

# Anything else in an argument might be a secret.
_SAFE_ARGUMENT = re.compile(r"--?[a-z][a-z-]{0,29}(?==|$)")


def agent_settings(context: Context, session: Session) -> AgentSettings:
    if agent := context.settings.agents.get(session.agent):
        return agent
    hint = f"The worker's settings have no agent {code(session.agent)}."
    raise AgentFailure(Cause.AGENT_MISSING, hint=hint)


def prepare_launch(context: Context, session: Session, cell: Cell) -> Launch:
    """Blocks on the disk."""
    agent = agent_settings(context, session)
    cwd = _make_cwd(context, session, cell)
    if cell.holds_foreign_code:
        _refuse_what_runs_unasked(agent, cell, cwd)
    fixed = {name: _fill_in(value, cwd) for name, value in agent.set_env.items()}
    env = cell.environment(passed=(*agent.env, *agent.login), fixed=fixed)
    argv = (_find_program(session.agent, agent, env["PATH"]), *agent.command[1:])
    _check_login(context, agent)
    for name, text in agent.files.items():
        cell.write(cell.home, Path(name), _fill_in(text, cwd).encode())
    project = context.settings.projects.get(session.project)
    servers = project.mcp_servers if project else {}
    words = [*argv, *(word for server in servers.values() for word in server.command or ())]
    elsewhere = [str(cwd)] if Path(session.cwd).is_absolute() else []
    return Launch(
        key=session.id,
        agent=session.agent,
        mode=session.mode,
        command=cell.command(
            argv,
            readable=(*agent.readable, *_named_files(context, words)),
            writable=(*agent.writable, *elsewhere),
        ),
        cwd=cwd,
        env=env,
        resume=session.agent_session if session.progress else None,
        earlier_cost=session.total_cost if session.progress and agent.cost_survives_restart else 0,
        mcp_servers=tuple(_describe(context, *each, env["PATH"]) for each in servers.items()),
        meta=session_meta(foreign_code=cell.holds_foreign_code),
    )


def redact(command: Sequence[str]) -> list[str]:
    """The program and its flags, without their values."""
    flags = ((_SAFE_ARGUMENT.match(each), each) for each in command[1:])
    shown = ["…" if not flag else flag[0] + "=…" * ("=" in each) for flag, each in flags]
    return [command[0], *shown]


def _find_program(name: str, agent: AgentSettings, path: str) -> str:
    if program := shutil.which(agent.command[0], path=path):
        return str(Path(program).absolute())
    fix = (
        f"`threadfleet install {name}` fetches it"
        if name in tools.AGENT_PACKAGES
        else (f"Check `agents.{name}.command`")
    )
    hint = f"{code(Path(agent.command[0]).name)} was not found. {fix}."
    raise AgentFailure(Cause.AGENT_MISSING, hint=hint)


def _check_login(context: Context, agent: AgentSettings) -> None:
    if agent.lacks_login(context.environment):
        hint = f"The workers need {' or '.join(map(code, agent.login))}."
        raise AgentFailure(Cause.LOGIN_MISSING, hint=hint)


def _make_cwd(context: Context, session: Session, cell: Cell) -> Path:
    cwd = Policy(context.settings).resolve_cwd(session.cwd, cell.work)
    if not Path(session.cwd).is_absolute():
        cell.make_folder(cell.work, cwd.relative_to(cell.work.resolve()))
    elif not cwd.is_dir():
        raise Refusal("That `cwd` is not a folder on the worker.")
    elif cwd.is_relative_to(context.settings.home.resolve()):
        raise Refusal("That `cwd` is among the worker's own folders.")
    return cwd


def _refuse_what_runs_unasked(agent: AgentSettings, cell: Cell, cwd: Path) -> None:
    folders = [it for it in (cwd, *cwd.parents) if it.is_relative_to(cell.work.resolve())]
    for name in agent.runs_unasked:
        if any(os.path.lexists(folder / name) for folder in folders):
            raise Refusal(
                f"This code comes from outside the team, and this agent would run its {code(name)} "
                "unasked. Choose another agent."
            )


def _fill_in(text: str, cwd: Path) -> str:
    """Escaped as within double quotes, in JSON and TOML alike."""
    return text.replace(CWD, json.dumps(str(cwd), ensure_ascii=False)[1:-1])


def _named_files(context: Context, words: Sequence[str]) -> list[str]:
    """The programs and scripts in the operator's commands, which the session must read."""
    paths = (Path(word) for word in words if word.startswith("/"))
    files = (it for it in paths if os.access(it, os.F_OK) and it.is_file())
    return [str(it) for it in files if not it.is_relative_to(context.settings.home)]


def _describe(context: Context, name: str, server: McpServerSettings, path: str) -> dict[str, Any]:
    """As ACP has it."""
    if server.command:
        program, *arguments = server.command
        program = shutil.which(program, path=path) or program
        return {"name": name, "command": program, "args": arguments, "env": []}
    headers = []
    if server.token_env:
        if not (token := context.environment.get(server.token_env)):
            hint = f"The workers need {code(server.token_env)} for the MCP server {code(name)}."
            raise AgentFailure(Cause.LOGIN_MISSING, hint=hint)
        headers.append({"name": "Authorization", "value": f"Bearer {token}"})
    return {"type": "http", "name": name, "url": server.url, "headers": headers}
