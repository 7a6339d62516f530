"""JSON lines on standard output, from our code and from the libraries'."""

import logging
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from threadfleet_core import masking
from threadfleet_core.metrics import Tally

LEVELS = {name.lower(): number for name, number in logging.getLevelNamesMapping().items()}

log: FilteringBoundLogger = structlog.get_logger()
tally = Tally()


class _LibraryRecords(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        log.log(record.levelno, "library", by=record.name, said=message, exc_info=record.exc_info)


def _masked_json(entry: object, **options: Any) -> bytes:
    # Masked last, since any object may show a secret in its `repr`.
    return masking.known.mask(orjson.dumps(entry, **options).decode()).encode()


def _count_then_filter(level: str) -> Processor:
    """Metrics come from the entries, also from those too unimportant to be written."""

    def process(_: object, method: str, entry: EventDict) -> EventDict:
        tally.count(entry)
        if LEVELS[method] < LEVELS[level]:
            raise structlog.DropEvent
        return entry

    return process


def configure_logs(process: str, level: str) -> None:
    structlog.configure(
        processors=[
            _count_then_filter(level),
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(_masked_json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG),
        logger_factory=structlog.BytesLoggerFactory(),
        cache_logger_on_first_use=True,
    )
    structlog.contextvars.bind_contextvars(process=process)
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryRecords()], force=True)
