"""The bot's own account, its way to the gateway, and its commands."""

from .. import limits, objects
from ..errors import refusal
from ..objects import GUILD_ID, Json
from ..state import OWNER_ID
from .table import Request, Routes

routes = Routes()
COMMANDS = (
    "/applications/{application_id}/commands",
    "/applications/{application_id}/guilds/{guild_id}/commands",
)
COMMAND = [f"{path}/{{command_id}}" for path in COMMANDS]


@routes.add("GET", "/gateway", public=True)
def get_gateway(request: Request) -> Json:
    return {"url": request.state.gateway_url}


@routes.add("GET", "/gateway/bot")
def get_bot_gateway(request: Request) -> Json:
    budget = {
        "total": 1000,
        "remaining": request.bot.identifies_left,
        "reset_after": int(request.state.rules.identify_reset_s * 1000),
        "max_concurrency": 1,
    }
    return {"url": request.state.gateway_url, "shards": 1, "session_start_limit": budget}


@routes.add("GET", "/users/@me")
def get_my_user(request: Request) -> Json:
    return request.bot.user | {"mfa_enabled": False, "locale": "en-US"}


@routes.add("GET", "/applications/@me", "/oauth2/applications/@me")
def get_my_application(request: Request) -> Json:
    return objects.application(request.bot.user, request.state.user(OWNER_ID), request.bot.flags)


@routes.add("GET", *COMMANDS)
def list_commands(request: Request) -> list[Json]:
    scope = _scope(request)
    return [command for (guild, _), command in request.bot.commands.items() if guild == scope]


@routes.add("PUT", *COMMANDS, body_type=list)
def set_commands(request: Request) -> list[Json]:
    limits.count("commands", request.body, 100)
    commands = [_command(request, spec) for spec in request.body]
    names = [command["name"] for command in commands]
    limits.unique("commands", names, "APPLICATION_COMMANDS_DUPLICATE_NAME")
    for old in list_commands(request):
        del request.bot.commands[_scope(request), old["name"]]
    request.bot.commands.update({(_scope(request), new["name"]): new for new in commands})
    return commands


@routes.add("POST", *COMMANDS)
def create_command(request: Request) -> Json:
    command = _command(request, request.body)
    request.bot.commands[_scope(request), command["name"]] = command
    return command


@routes.add("DELETE", *COMMAND)
def delete_command(request: Request) -> None:
    for command in list_commands(request):
        if command["id"] == request.args["command_id"]:
            del request.bot.commands[_scope(request), command["name"]]
            return
    raise refusal(10063)


def _scope(request: Request) -> str | None:
    guild_id = request.args.get("guild_id")
    if request.args["application_id"] != request.bot.id or guild_id not in (None, GUILD_ID):
        raise refusal(50001)
    return guild_id


def _command(request: Request, spec: Json) -> Json:
    limits.check_command(spec)
    scope, state = _scope(request), request.state
    earlier = request.bot.commands.get((scope, spec["name"]))
    needed = spec.get("default_member_permissions")
    return {
        "type": 1,
        **{key: value for key, value in spec.items() if value is not None},
        "id": earlier["id"] if earlier else state.new_id(),
        "application_id": request.bot.id,
        "version": state.new_id(),
        "default_member_permissions": None if needed is None else str(needed),
        **({"guild_id": scope} if scope else {}),
    }
