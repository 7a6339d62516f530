"""The guild and its people."""

from .. import channels
from ..errors import refusal
from ..objects import GUILD_ID, Json
from ..permissions import EVERYONE
from ..state import BOT_ROLE_ID, State
from .table import Request, Routes

routes = Routes()


def _guild_state(request: Request) -> State:
    if request.args["guild_id"] != GUILD_ID:
        raise refusal(10004)
    return request.state


@routes.add("GET", "/users/@me/guilds")
def list_my_guilds(request: Request) -> list[Json]:
    guild = request.state.guild()
    held = EVERYONE | int(request.state.roles[BOT_ROLE_ID]["permissions"])
    summary = {key: guild[key] for key in ("id", "name", "icon", "banner", "features")}
    return [summary | {"owner": False, "permissions": str(held)}]


@routes.add("GET", r"/users/{user_id:\d+}")
def get_user(request: Request) -> Json:
    return request.state.user(request.args["user_id"])


@routes.add("GET", "/guilds/{guild_id}")
def get_guild(request: Request) -> Json:
    return _guild_state(request).guild()


@routes.add("GET", "/guilds/{guild_id}/roles")
def list_guild_roles(request: Request) -> list[Json]:
    return list(_guild_state(request).roles.values())


@routes.add("GET", "/guilds/{guild_id}/channels")
def list_guild_channels(request: Request) -> list[Json]:
    return channels.top_level(_guild_state(request))


@routes.add("GET", "/guilds/{guild_id}/members/{user_id}")
def get_guild_member(request: Request) -> Json:
    if not (member := _guild_state(request).members.get(request.args["user_id"])):
        raise refusal(10007)
    return member


@routes.add("GET", "/guilds/{guild_id}/threads/active")
def list_active_threads(request: Request) -> Json:
    threads = channels.active_threads(_guild_state(request), request.bot.id)
    return {"threads": threads, "members": [], "has_more": False}
