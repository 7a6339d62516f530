"""JSON lines on standard output, from our code and from the libraries'."""

import logging
from datetime import UTC, datetime

import orjson
import structlog
from structlog.contextvars import merge_contextvars
from structlog.processors import format_exc_info
from structlog.typing import EventDict, FilteringBoundLogger

from threadfleet_core import masking
from threadfleet_core.metrics import Tally

LEVELS = {name.lower(): number for name, number in logging.getLevelNamesMapping().items()}

log: FilteringBoundLogger = structlog.get_logger()
tally = Tally()


class _LibraryRecords(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        log.log(record.levelno, "library", by=record.name, said=message, exc_info=record.exc_info)


def _masked_json(line: object) -> bytes:
    text = orjson.dumps(line, default=repr, option=orjson.OPT_UTC_Z).decode()
    # Masked last, since any object may show a secret in its `repr`.
    return masking.known.mask(text).encode()


def configure_logs(process: str, level: str) -> None:
    def render(logger: object, method: str, entry: EventDict) -> bytes:
        tally.count(entry)  # also those that are too unimportant to be written
        if LEVELS[method] < LEVELS[level]:
            raise structlog.DropEvent
        entry = format_exc_info(logger, method, entry)
        line = {**merge_contextvars(logger, method, entry), "process": process, "level": method}
        line["time"] = datetime.now(UTC)
        return _masked_json(line)

    structlog.configure(
        processors=[render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG),
        logger_factory=structlog.BytesLoggerFactory(),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryRecords()], force=True)
