"""Code fences as Discord reads them: any three backticks open a block or close it."""

import re

from threadfleet_core.markdown import ZERO_WIDTH_SPACE

FENCE = "```"
CLOSER = f"\n{FENCE}"


def defuse(text: str) -> str:
    """`text` with no three backticks in a row."""
    return re.sub("``(?=`)", "``" + ZERO_WIDTH_SPACE, text) if FENCE in text else text


def open_fence(text: str) -> str:
    """The opening line of the block in which `text` ends, or ""."""
    if text.count(FENCE) % 2 == 0:
        return ""
    return text[text.rfind(FENCE) :].partition("\n")[0] + "\n"


def closed(text: str) -> str:
    """`text` as a message: its last block closed, and empty blocks and outer space dropped."""
    parts = text.split(FENCE)
    for at in range(1, len(parts), 2):
        has_code = parts[at].partition("\n")[2].strip()
        parts[at] = FENCE + parts[at].removesuffix("\n") + CLOSER if has_code else ""
    return "".join(parts).strip()
