"""Commands for whoever sets the fleet up."""

from threadfleet_core.checks import Finding, check_fleet
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.requirements import missing_permissions

_STEPS = """\
On each worker, or in the build:
1. `threadfleet install claude` fetches acpx and that agent. There are also `codex`, `gemini` and \
`opencode`.
2. Set the agent's key, such as `ANTHROPIC_API_KEY`, in the workers' environment.
3. Restart the workers, and check with `/acp doctor`."""


@answered
async def doctor(call: Call) -> str:
    """Check the backends, the store, the bot's permissions and the bindings"""
    findings = [finding async for finding in check_fleet(call.store, call.settings)]
    if lacking := missing_permissions(call.interaction.app_permissions):
        findings.append(Finding("problem", f"The bot lacks these permissions here: {lacking}."))
    else:
        findings.append(Finding("ok", "The bot has the permissions that it needs here."))
    return "\n".join(map(str, findings))


@answered
async def install(call: Call) -> str:
    """Show how to install an agent"""
    return call.settings.runtime.install_text or _STEPS
