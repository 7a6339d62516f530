"""The real agents' presets, pointed at the mock model."""

from threadfleet_core.presets import PRESETS


def agent_config(name, model):
    """Overrides for `[agents.NAME]`, and variables for the worker's environment.

    The agent logs in through a variable that its preset passes on, as it would in production.
    """
    preset = PRESETS[name]
    # Whatever else the agent tries to reach comes to the mock, which notes and refuses it.
    fence = {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    overrides = {"set_env": preset["set_env"] | fence}
    match name:
        case "claude":
            variables = {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model.url}
        case "codex":
            # Codex gives newer models a JavaScript sandbox in place of plain tools.
            config = f'model = "gpt-5.5"\nopenai_base_url = "{model.url}/v1"\n'
            overrides["files"] = {path: config + text for path, text in preset["files"].items()}
            variables = {"CODEX_API_KEY": model.key}
        case "gemini":
            variables = {"GEMINI_API_KEY": model.key, "GOOGLE_GEMINI_BASE_URL": model.url}
            variables["GEMINI_MODEL"] = "gemini-2.5-pro"  # Else it asks a model which to use.
        case "opencode":
            variables = {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": f"{model.url}/v1"}
    return overrides, variables
