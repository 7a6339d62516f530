"""What the people of the guild can do. `by` is the id of whoever acts."""

import base64
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from . import channels, commands, interactions, messages, objects, permissions
from .objects import EPHEMERAL, GUILD_ID, ChannelType, ComponentType, Json, MessageType
from .permissions import Permission
from .state import BOT_ROLE_ID, OWNER_ID, Bot, Event, Interaction, InteractionType, State, Upload


class People:
    bot_id = "100000000000000001"
    user_id = OWNER_ID
    guild_id = GUILD_ID
    channel_id = "100000000000000004"

    def __init__(self, token: str) -> None:
        self.state = State()
        self._add_role(GUILD_ID, "@everyone", permissions.EVERYONE)
        self._add_role(BOT_ROLE_ID, "bots", Permission.MANAGE_WEBHOOKS.value)
        self.state.members[OWNER_ID] = objects.member(objects.user(OWNER_ID, "you"), [])
        self.bot = self._add_bot(self.bot_id, "Threadfleet", token)
        channels.create(self.state, self.channel_id, "general", ChannelType.TEXT)

    # Members

    def add_user(self, name: str, *, roles: Iterable[str] = ()) -> Json:
        user = objects.user(self.state.new_id(), name)
        self.state.members[user["id"]] = objects.member(user, [])
        self.set_roles(user["id"], roles)
        return user

    def add_role(self, name: str, *granted: str) -> Json:
        return self._add_role(self.state.new_id(), name, permissions.named(granted))

    def set_roles(self, user_id: str, roles: Iterable[str]) -> None:
        self.state.members[user_id]["roles"] = [self.state.roles[role]["id"] for role in roles]

    def add_bot(self, name: str) -> Bot:
        """Another account. A process can log in with its token, or `say` can speak for it."""
        bot_id = self.state.new_id()
        prefix = base64.b64encode(bot_id.encode()).decode().rstrip("=")
        return self._add_bot(bot_id, name, f"{prefix}.playground.{secrets.token_hex(8)}")

    def _add_role(self, role_id: str, name: str, granted: int) -> Json:
        role = objects.role(role_id, name, granted, position=len(self.state.roles))
        self.state.roles[role_id] = role
        self.state.emit(Event("GUILD_ROLE_CREATE", {"guild_id": GUILD_ID, "role": role}))
        return role

    def _add_bot(self, bot_id: str, name: str, token: str) -> Bot:
        bot = self.state.bots[bot_id] = Bot(objects.user(bot_id, name, bot=True), token)
        self.state.members[bot_id] = objects.member(bot.user, [BOT_ROLE_ID])
        return bot

    # Channels and threads

    def add_channel(self, name: str, *, forum: bool = False) -> Json:
        kind = ChannelType.FORUM if forum else ChannelType.TEXT
        return channels.create(self.state, self.state.new_id(), name, kind)

    def add_thread(self, parent_id: str, name: str, text: str = "", *, by: str = OWNER_ID) -> Json:
        """Open a public thread, on a new message if there is `text`. A forum post needs one."""
        state, parent = self.state, self.state.channel(parent_id)
        owner, body = state.user(by), {"name": name, "type": ChannelType.PUBLIC_THREAD}
        if parent["type"] == ChannelType.FORUM:
            post = channels.forum_post(state, parent, owner, body | {"message": {"content": text}})
            return state.channel(post["id"])
        if text:
            return channels.thread_from_message(
                state, self.say(parent_id, text, by=by), owner, body
            )
        return channels.bare_thread(state, parent, owner, body)

    def archive_thread(self, thread_id: str, archived: bool = True) -> None:
        channels.set_metadata(self.state, self.state.channel(thread_id), {"archived": archived})

    def lock_thread(self, thread_id: str, locked: bool = True) -> None:
        channels.set_metadata(self.state, self.state.channel(thread_id), {"locked": locked})

    def delete_channel(self, channel_id: str) -> None:
        channels.delete(self.state, self.state.channel(channel_id))

    delete_thread = delete_channel

    def deny(self, channel_id: str, *names: str) -> None:
        """Take permissions, such as "view_channel" or "send_messages", from the bots."""
        permissions.overwrite(self.state, self.state.channel(channel_id), names, allowed=False)

    def allow(self, channel_id: str, *names: str) -> None:
        permissions.overwrite(self.state, self.state.channel(channel_id), names, allowed=True)

    # Messages

    def say(
        self,
        channel_id: str,
        content: str = "",
        *,
        by: str = OWNER_ID,
        reply_to: str | None = None,
        files: Mapping[str, bytes] | None = None,
        kind: int = MessageType.DEFAULT,
        **fields: Any,
    ) -> Json:
        """Post a message. Another `kind` makes it a system message; `fields` go into its JSON."""
        state = self.state
        channel, author = state.channel(channel_id), state.user(by)
        if kind != MessageType.DEFAULT:
            return messages.post_notice(state, channel, author, kind, content=content, **fields)
        permissions.require_voice(state, by, channel)
        body = {"content": content, "message_reference": reply_to and {"message_id": reply_to}}
        uploads = [Upload(name, data) for name, data in (files or {}).items()]
        return messages.post(state, channel, author, body, uploads, **fields)

    def say_as_webhook(self, channel_id: str, content: str, *, name: str = "webhook") -> Json:
        """Post through a webhook that belongs to no bot."""
        author = objects.user(self.state.new_id(), name, bot=True)
        channel, body = self.state.channel(channel_id), {"content": content}
        return messages.post(self.state, channel, author, body, webhook_id=author["id"])

    def edit_message(self, message_id: str, content: str) -> Json:
        return messages.edit(self.state, self.state.message(message_id), {"content": content})

    def delete_message(self, message_id: str) -> None:
        messages.delete(self.state, self.state.message(message_id))

    def react(self, message_id: str, emoji: str, *, by: str = OWNER_ID, add: bool = True) -> None:
        messages.react(self.state, self.state.message(message_id), by, emoji, add=add)

    # Interactions

    def run_command(
        self,
        channel_id: str,
        line: str,
        options: Json | None = None,
        /,
        *,
        by: str = OWNER_ID,
        bot: Bot | None = None,
        **more_options: Any,
    ) -> Interaction:
        """Run `line` ("name [group] [subcommand]"). Give options as keywords or as a dict."""
        bot = bot or self.bot
        data = commands.invocation(self.state, bot, line, (options or {}) | more_options)
        kind = InteractionType.COMMAND
        return interactions.begin(
            self.state, kind, line, data, bot=bot, user_id=by, channel_id=channel_id
        )

    def autocomplete(
        self,
        channel_id: str,
        line: str,
        focused: str,
        typed: str = "",
        options: Json | None = None,
        *,
        by: str = OWNER_ID,
        bot: Bot | None = None,
    ) -> Interaction:
        """Start typing the option `focused`. The answer arrives in the result's `choices`."""
        bot = bot or self.bot
        values = (options or {}) | {focused: typed}
        data = commands.invocation(self.state, bot, line, values, focused)
        kind = InteractionType.AUTOCOMPLETE
        return interactions.begin(
            self.state, kind, line, data, bot=bot, user_id=by, channel_id=channel_id
        )

    def click(self, message_id: str, custom_id: str, *, by: str = OWNER_ID) -> Interaction:
        return self._use(message_id, self._control(message_id, custom_id, ComponentType.BUTTON), by)

    def select(
        self, message_id: str, custom_id: str, *values: str, by: str = OWNER_ID
    ) -> Interaction:
        menu = self._control(message_id, custom_id, ComponentType.SELECT)
        offered = [option["value"] for option in menu["options"]]
        least, most = menu["min_values"], menu["max_values"]
        if not set(values) <= set(offered) or not least <= len(values) <= most:
            raise ValueError(f"the menu takes {least} to {most} of {offered}, not {values}")
        return self._use(message_id, menu, by, values=values)

    def submit_modal(self, opened_by: Interaction, values: Json) -> Interaction:
        """Fill in the modal that answered `opened_by`. `values` go by custom id."""
        if not (modal := opened_by.modal):
            raise LookupError("the bot has not answered with a modal")
        fields = {node.get("custom_id") for node in objects.walk(modal["components"])}
        if unknown := sorted(values.keys() - fields):
            raise LookupError(f"the modal has no field {unknown}")
        filled = interactions.filled_in(modal["components"], values)
        return interactions.begin(
            self.state,
            InteractionType.MODAL_SUBMIT,
            modal["custom_id"],
            {"custom_id": modal["custom_id"], "components": filled},
            bot=opened_by.bot,
            user_id=opened_by.user_id,
            channel_id=opened_by.channel_id,
            source=self.state.messages.get(opened_by.source_id or ""),
        )

    def _control(self, message_id: str, custom_id: str, kind: ComponentType) -> Json:
        nodes = objects.walk(self.state.message(message_id)["components"])
        enabled = {
            n.get("custom_id"): n for n in nodes if n["type"] == kind and not n.get("disabled")
        }
        if custom_id not in enabled:
            raise LookupError(f"no enabled {kind.name.lower()} {custom_id!r} in {list(enabled)}")
        return enabled[custom_id]

    def _use(self, message_id: str, control: Json, by: str, **data: Any) -> Interaction:
        message = self.state.message(message_id)
        if message["flags"] & EPHEMERAL and message["interaction"]["user"]["id"] != by:
            raise LookupError("only the person it answers can see an ephemeral message")
        custom_id = control["custom_id"]
        return interactions.begin(
            self.state,
            InteractionType.COMPONENT,
            custom_id,
            {
                "custom_id": custom_id,
                "component_type": control["type"],
                "id": control["id"],
                **data,
            },
            bot=self.state.bots[message.get("application_id") or message["author"]["id"]],
            user_id=by,
            channel_id=message["channel_id"],
            source=message,
        )
