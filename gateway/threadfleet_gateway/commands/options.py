"""Commands that choose among what the agent offers."""

from collections.abc import Callable, Coroutine
from typing import Any

from discord import app_commands

from threadfleet_core.errors import Code, Refusal
from threadfleet_core.markdown import code, plain, shorten
from threadfleet_core.records import COMMANDS, Choice, Offer, Overview
from threadfleet_gateway.calls import (
    LONGEST_CHOICE,
    Call,
    Choices,
    Interaction,
    answered,
    suggesting,
)
from threadfleet_gateway.commands.pickers import picks_session

MOST_LISTED = 15


async def _offers(call: Call, session: Overview) -> tuple[Offer, ...]:
    offers = await call.store.sessions.offers(session.id)
    if offers is None:
        raise Refusal(
            "The agent has not started yet, so its choices are not known. Try again soon."
        )
    return tuple(offer for offer in offers if offer.key != COMMANDS)


async def _offer(call: Call, session: Overview, key: str) -> Offer:
    offers = await _offers(call, session)
    for offer in offers:
        if key.strip().casefold() in (offer.key.casefold(), offer.name.casefold()):
            return offer
    has = ", ".join(code(offer.key) for offer in offers) or "no options"
    raise Refusal(
        f"This agent does not offer {code(shorten(key, 60))} (`{Code.UNSUPPORTED_CONTROL}`). "
        f"It has {has}."
    )


def _matching(offer: Offer, typed: str) -> list[Choice]:
    words = typed.casefold().split()
    return [
        choice
        for choice in offer.choices
        if all(word in f"{choice.name} {choice.value}".casefold() for word in words)
    ]


def _values(key: str | None) -> Callable[[Interaction, str], Coroutine[Any, Any, Choices]]:
    @suggesting
    async def source(call: Call, typed: str) -> list[tuple[str, str]]:
        given = call.interaction.namespace
        offer = await _offer(call, await call.session(given.session), key or given.option or "")
        return [(choice.name, choice.value) for choice in _matching(offer, typed)]

    return source


@suggesting
async def _keys(call: Call, typed: str) -> list[tuple[str, str]]:
    offers = await _offers(call, await call.session(call.interaction.namespace.session))
    return [
        (it.name, it.key) for it in offers if typed.casefold() in f"{it.name} {it.key}".casefold()
    ]


async def _choose(call: Call, name: str, key: str, typed: str) -> str:
    session = await call.session(name)
    offer, typed = await _offer(call, session, key), typed.strip()
    if not typed:
        current = session.options.get(offer.key, offer.current)
        return f"{plain(offer.name)} is {code(current)}. {_list(offer.choices)}"
    exact = [it for it in offer.choices if typed == it.value[:LONGEST_CHOICE]]
    named = [
        it for it in offer.choices if typed.casefold() in (it.name.casefold(), it.value.casefold())
    ]
    if len(found := exact or named) != 1:
        near = tuple(_matching(offer, typed)) or offer.choices
        raise Refusal(f"{code(shorten(typed, 60))} is not one of its choices. {_list(near)}")
    call.policy.check_choice(call.person, session, offer, found[0].value)
    await call.store.sessions.set_option(call.idem, session.id, offer.key, found[0].value)
    return f"{plain(offer.name)} will be **{plain(found[0].name)}** from the next prompt on."


def _list(choices: tuple[Choice, ...]) -> str:
    listed = ", ".join(code(shorten(choice.value, 60)) for choice in choices[:MOST_LISTED])
    more = len(choices) - MOST_LISTED
    return f"Choose from {listed}" + (f", or type to search {more} more." if more > 0 else ".")


@picks_session
@app_commands.autocomplete(value=_values("model"))
@answered
async def model(call: Call, value: str = "", session: str = "") -> str:
    """Show or choose the agent's model

    Args:
        value: Type to search
        session: Its id or label, if it is not the one bound here
    """
    return await _choose(call, session, "model", value)


@picks_session
@app_commands.autocomplete(value=_values("mode"))
@answered
async def mode(call: Call, value: str = "", session: str = "") -> str:
    """Show or choose the agent's mode

    Args:
        value: Type to search
        session: Its id or label, if it is not the one bound here
    """
    return await _choose(call, session, "mode", value)


@picks_session
@app_commands.autocomplete(option=_keys, value=_values(None))
@answered
async def set_option(call: Call, option: str, value: str = "", session: str = "") -> str:
    """Show or choose any option that the agent offers

    Args:
        option: Which option
        value: Type to search
        session: Its id or label, if it is not the one bound here
    """
    return await _choose(call, session, option, value)
