"""Structured logs, through the standard `logging` module. They never hold message text or tokens.

Inside somebody's process lorelog configures nothing, and only warnings show. `lorelog serve` calls `configure`.
"""

import logging
import sys
from dataclasses import dataclass
from typing import Any, Literal

from lorelog_common.settings import setting


@dataclass(frozen=True)
class LogSettings:
    log_level: Literal["debug", "info", "warning", "error"] = setting("info", "The least that is logged.")
    log_format: Literal["auto", "json", "text"] = setting("auto", "By default, text on a terminal and else JSON.")


class _Event:
    """A log message that keeps its fields apart."""

    def __init__(self, text: str, fields: dict[str, Any]) -> None:
        self.text, self.fields = text, fields

    def __str__(self) -> str:
        return " ".join([f"lorelog: {self.text}", *(f"{name}={value!r}" for name, value in self.fields.items())])


class _Logger(logging.LoggerAdapter[logging.Logger]):
    def log(self, level: int, msg: object, *args: object, exc_info: Any = None, **fields: Any) -> None:
        self.logger.log(level, _Event(str(msg), fields), exc_info=exc_info, stacklevel=2)


def get_logger(name: str) -> Any:
    """Use as `logger.warning("what happened", count=3)`."""
    return _Logger(logging.getLogger(name))


def configure(settings: LogSettings) -> None:
    import structlog

    def unpack(_logger: object, _level: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
        message = event["_record"].msg
        return {**event, "event": message.text, **message.fields} if isinstance(message, _Event) else event

    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            unpack,
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,  # plain tracebacks, since richer ones show local variables
        ],
        processor=structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
        if as_text
        else structlog.processors.JSONRenderer(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in (
        "lorelog",
        "lorelog_common",
        "lorelog_session",
        "lorelog_memory",
        "lorelog_compactor",
        "lorelog_app",
    ):
        logging.getLogger(package).setLevel(settings.log_level.upper())
