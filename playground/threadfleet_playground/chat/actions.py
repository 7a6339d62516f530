"""What the page's visitor does, passed on to the fake's driver."""

import base64

from ..discord import FakeDiscord, Interaction, Json


async def perform(discord: FakeDiscord, action: Json) -> Json:
    match action:
        case {"do": "say", "channel": channel, "text": text, "files": dict(encoded)}:
            files = {name: base64.b64decode(data) for name, data in encoded.items()}
            discord.say(channel, text, reply_to=action.get("replyTo"), files=files)
        case {"do": "edit", "message": message, "text": text}:
            discord.edit_message(message, text)
        case {"do": "delete", "message": message}:
            discord.delete_message(message)
        case _:
            return await _answer(discord, _interact(discord, action))
    return {}


def _interact(discord: FakeDiscord, action: Json) -> Interaction:
    match action:
        case {"do": "command", "channel": channel, "line": line, "options": dict(options)}:
            return discord.run_command(channel, line, options)
        case {"do": "complete", "channel": channel, "line": line, "options": dict(options)}:
            return discord.autocomplete(channel, line, action["name"], action["typed"], options)
        case {"do": "click", "message": message, "customId": custom_id}:
            return discord.click(message, custom_id)
        case {"do": "select", "message": message, "customId": custom_id, "values": list(values)}:
            return discord.select(message, custom_id, *values)
        case {"do": "submit", "token": token, "values": dict(values)}:
            return discord.submit_modal(discord.state.interactions[token], values)
    raise ValueError("Unknown action.")


async def _answer(discord: FakeDiscord, interaction: Interaction) -> Json:
    try:
        await discord.until(lambda: interaction.acked_at, discord.rules.ack_deadline_s)
    except TimeoutError:
        raise TimeoutError("The application did not respond.") from None
    return {"token": interaction.token, "choices": interaction.choices, "modal": interaction.modal}
