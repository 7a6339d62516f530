"""A session's folders, and the command and environment that its agent starts with."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from threadfleet_core import tools
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.markdown import code
from threadfleet_core.policy import Policy
from threadfleet_core.records import Session
from threadfleet_core.settings.agents import AgentSettings
from threadfleet_workers.backends.interface import Launch
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context

# Without this Claude Code retries a refused key in silence.
_SESSION_META = {"claudeCode": {"emitRawSDKMessages": [{"type": "system", "subtype": "api_retry"}]}}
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
    env = cell.environment(passed=(*agent.env, *agent.login))
    program = _find_program(session.agent, agent, env["PATH"])
    _check_login(context, agent)
    argv = (program, *agent.command[1:])
    return Launch(
        key=session.id,
        agent=session.agent,
        mode=session.mode,
        command=cell.command(argv, readable=agent.readable, writable=agent.writable),
        cwd=_furnish(context, session, agent, cell),
        env=env | agent.set_env,
        resume=session.agent_session if session.progress else None,
        meta=_SESSION_META,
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
    given = {**context.environment, **agent.set_env}
    if agent.login and not any(given.get(name) for name in agent.login):
        hint = f"The workers need {' or '.join(map(code, agent.login))}."
        raise AgentFailure(Cause.LOGIN_MISSING, hint=hint)


def _furnish(context: Context, session: Session, agent: AgentSettings, cell: Cell) -> Path:
    """Returns the agent's working folder."""
    home = cell.home.resolve()
    for name, text in agent.files.items():
        # The agent has had the run of its home, and may have left a link in our way.
        if not (file := (home / name).resolve()).is_relative_to(home):
            raise Refusal(f"{code(name)} leads outside the session's home.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    cwd = Policy(context.settings).resolve_cwd(session.cwd, cell.work)
    if not Path(session.cwd).is_absolute():
        cwd.mkdir(parents=True, exist_ok=True)
    elif not cwd.is_dir():
        raise Refusal("That `cwd` is not a folder on the worker.")
    return cwd
