"""Settings for the agents that work out of the box. An operator's settings are merged over them.

Each starts from an empty home with only a key in its environment, asks before it writes, and
neither updates itself nor reports usage.
"""

import json

CWD = "{{cwd}}"
"""In `files` and `set_env`, stands for the agent's working folder."""


def session_meta(*, foreign_code: bool) -> dict[str, object]:
    """The `_meta` that opens a session. An agent reads only the entry under its own name."""
    options = {
        # CLAUDE.md and skills come with the project's settings, so a team's own are loaded...
        "settingSources": [] if foreign_code else ["user", "project"],
        "strictMcpConfig": foreign_code,
        # ...without the rules and hooks, either of which could approve a tool call.
        "managedSettings": {"allowManagedPermissionRulesOnly": True, "allowManagedHooksOnly": True},
    }
    # Without this Claude Code retries a refused key in silence.
    retries = [{"type": "system", "subtype": "api_retry"}]
    return {"claudeCode": {"options": options, "emitRawSDKMessages": retries}}


_CLAUDE: dict[str, object] = {
    "title": "Claude Code",
    "command": ["claude-agent-acp"],
    "login": ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"],
    "env": ["ANTHROPIC_BASE_URL"],
    "set_env": {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "NO_BROWSER": "1",
    },
    # Left alone it starts in "auto" and writes unasked. A settings file would not do: the
    # workspace's own overrides it.
    "options": {"mode": "default"},
    "open_modes": ["plan"],
    "state": [".claude/projects"],
}

_CODEX_CONFIG = """\
check_for_update_on_startup = false
cli_auth_credentials_store = "ephemeral"
default_permissions = "ask"
developer_instructions = "Before you work, read the working folder's AGENTS.md if it has one."
# Its own sandbox needs to mount, which a confined program may not. With this policy it then asks
# to run the command without it, where the usual one would only report a failure.
approval_policy = { granular = { sandbox_approval = true, rules = true, mcp_elicitations = true } }

[analytics]
enabled = false

[feedback]
enabled = false

[features]
api_key_model_discovery = false
apps = false
plugins = false
# A snapshot holds the environment, so it would put the key on disk.
shell_snapshot = false

# The adapter keeps `approval_policy` only for a mode that is a profile.
[permissions.ask]
description = "Asks before it writes."
filesystem = { ":root" = "read" }

# Or the adapter would trust it, and load its rules, hooks and MCP servers.
[projects."{{cwd}}"]
trust_level = "untrusted"
"""

_CODEX: dict[str, object] = {
    "title": "Codex",
    "command": ["codex-acp"],
    "login": ["CODEX_API_KEY", "OPENAI_API_KEY"],
    "set_env": {
        # Without this the adapter ignores the key and waits for a client to choose a login.
        "DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"}),
        "NO_BROWSER": "1",
    },
    "files": {".codex/config.toml": _CODEX_CONFIG},
    "options": {"mode": "permission-profile:ask"},
    "state": [".codex/sessions"],
}

_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}

_GEMINI: dict[str, object] = {
    "title": "Gemini CLI",
    "forks": False,
    # It has no ACP config options, so the mode is a flag and the model a variable.
    "command": ["gemini", "--acp", "--approval-mode", "default"],
    "login": ["GEMINI_API_KEY"],
    "env": ["GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL"],
    "set_env": {"GEMINI_CLI_TRUST_WORKSPACE": "false", "NO_BROWSER": "1"},
    "files": {
        ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS),
        ".gemini/GEMINI.md": "Before you work, read the working folder's GEMINI.md if it has one.",
    },
    "state": [".gemini/tmp"],
}

_OPENCODE_ASKS = {"permission": {"edit": "ask", "bash": "ask"}}

_OPENCODE_CONFIG = _OPENCODE_ASKS | {
    # With the workspace's configuration off, it would not look for this.
    "instructions": [f"{CWD}/AGENTS.md"],
    "agent": {"build": _OPENCODE_ASKS, "general": _OPENCODE_ASKS},
    # Otherwise it sends the code to its maker's free model, whichever key it was given.
    "disabled_providers": ["opencode"],
    "share": "disabled",
}

_OPENCODE: dict[str, object] = {
    "title": "OpenCode",
    "forks": False,
    "cost_survives_restart": True,
    "command": ["opencode", "acp"],
    "login": [
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "OPENROUTER_API_KEY",
    ],
    "env": ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"],
    "set_env": {
        "OPENCODE_CONFIG_CONTENT": json.dumps(_OPENCODE_CONFIG),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        # A workspace could define agents that never ask, and tools that run at once.
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_PURE": "1",
    },
    # It would download its plugin kit into every new home, though plugins are off.
    "files": {".config/opencode/.npmrc": "offline=true\n"},
    # It loads the plugins in these whatever it is told.
    "runs_unasked": [".opencode", "opencode.json", "opencode.jsonc"],
    "options": {"mode": "build"},
    "open_modes": ["plan"],
    "state": [".local/share/opencode/opencode.db", ".local/share/opencode/opencode.db-wal"],
}

PRESETS: dict[str, dict[str, object]] = {
    "claude": _CLAUDE,
    "codex": _CODEX,
    "gemini": _GEMINI,
    "opencode": _OPENCODE,
}
