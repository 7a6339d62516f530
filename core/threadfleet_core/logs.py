"""JSON lines on standard output, from our code and from the libraries'."""

import logging

import orjson
import structlog

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _LibraryRecords(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        log.log(record.levelno, "library", by=record.name, said=message, exc_info=record.exc_info)


def configure_logs(process: str, level: str) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(orjson.dumps),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(),
        cache_logger_on_first_use=True,
    )
    structlog.contextvars.bind_contextvars(process=process)
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryRecords()], force=True)
