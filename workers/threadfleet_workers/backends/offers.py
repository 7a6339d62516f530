"""An agent's modes, models and options. ACP has three ways to offer them, and people see one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from threadfleet_core.records import COMMANDS, Choice, Offer
from threadfleet_workers.backends.acp_json import mappings

Json = Mapping[str, Any]


class Setter(NamedTuple):
    """The ACP request that makes a choice."""

    method: str
    params: dict[str, str]


class OfferBook:
    def __init__(self) -> None:
        self._offers: dict[str, Offer] = {}
        self._config_ids: dict[str, str] = {}

    @property
    def offers(self) -> tuple[Offer, ...]:
        return tuple(self._offers.values())

    def read(self, message: Json) -> None:
        """Take in a reply or an update. Config options win over the older modes and models."""
        for key, listed in (("mode", message.get("modes")), ("model", message.get("models"))):
            if isinstance(listed, dict):
                self._read_older(key, listed)
        if mappings(message.get("configOptions")):  # It is always the whole list.
            for key in self._config_ids:
                self._offers.pop(key, None)
            self._config_ids.clear()
        for option in mappings(message.get("configOptions")):
            if option.get("type") == "select":
                self._read_config(option)
        if "availableCommands" in message:
            commands = tuple(
                Choice(value=str(each.get("name")), name=str(each.get("description"))[:100])
                for each in mappings(message["availableCommands"])
            )
            self._offers[COMMANDS] = Offer(
                key=COMMANDS, name="Commands", current="", choices=commands
            )
        if "currentModeId" in message:
            self.note_current("mode", str(message["currentModeId"]))

    def note_current(self, key: str, value: str) -> None:
        if offer := self._offers.get(key):
            self._offers[key] = offer.model_copy(update={"current": value})

    def setter(self, key: str, value: str) -> Setter | None:
        if key in self._config_ids:
            params = {"configId": self._config_ids[key], "value": value}
            return Setter("session/set_config_option", params)
        return Setter(f"session/set_{key}", {f"{key}Id": value}) if key in self._offers else None

    def _read_older(self, key: str, listed: Json) -> None:
        name = key.title()
        choices = [
            _choice(each.get("id", each.get("modelId")), each)
            for each in mappings(listed.get(f"available{name}s"))
        ]
        current = str(listed.get(f"current{name}Id", ""))
        self._offers[key] = Offer(key=key, name=name, current=current, choices=tuple(choices))

    def _read_config(self, option: Json) -> None:
        config_id, category = str(option.get("id")), str(option.get("category"))
        # The first option of either category is the one that `/acp mode` or `/acp model` means.
        stands_for = category in ("mode", "model")
        key = (
            category
            if stands_for and self._config_ids.get(category, config_id) == config_id
            else config_id
        )
        choices = [
            _choice(each.get("value"), each)
            for entry in mappings(option.get("options"))
            for each in (mappings(entry["options"]) if "options" in entry else [entry])
        ]
        self._config_ids[key] = config_id
        self._offers[key] = Offer(
            key=key,
            name=str(option.get("name") or key),
            current=str(option.get("currentValue", "")),
            choices=tuple(choices),
        )


def _choice(value: object, entry: Json) -> Choice:
    return Choice(value=str(value), name=str(entry.get("name") or value))
