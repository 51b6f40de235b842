"""Every error that lorelog raises. protos/lorelog/v1/errors.proto gives the reasons and their gRPC statuses."""

from collections.abc import Mapping
from typing import ClassVar


class LorelogError(Exception):
    """The base of all lorelog errors. `reason` is stable, and `metadata` holds details such as the session's head."""

    reason: ClassVar[str] = "INTERNAL"
    status: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str, metadata: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.metadata = {name: str(value) for name, value in (metadata or {}).items()}


class InvalidInputError(LorelogError, ValueError):
    """The request can never succeed as it is."""

    reason, status = "INVALID_INPUT", "INVALID_ARGUMENT"


class NotFoundError(LorelogError):
    """There is no such session, checkpoint, step or memory."""

    reason, status = "NOT_FOUND", "NOT_FOUND"


class ConflictError(LorelogError):
    """The session is not as the caller expected. Read again and decide again."""

    reason, status = "CONFLICT", "ABORTED"


class FencedError(LorelogError):
    """This run is over, and may write no more."""

    reason, status = "FENCED", "ABORTED"


class RunCancelledError(LorelogError):
    """Somebody cancelled this run."""

    reason, status = "RUN_CANCELLED", "CANCELLED"


class SessionSealedError(LorelogError):
    """The session is complete or past its deadline. It can be read and forked."""

    reason, status = "SESSION_SEALED", "FAILED_PRECONDITION"


class StaleContextError(LorelogError):
    """A step depends on a read that no longer holds. The step has not run."""

    reason, status = "STALE_CONTEXT", "FAILED_PRECONDITION"


class StepInDoubtError(LorelogError):
    """A step started and never ended, so its effect may or may not have happened."""

    reason, status = "STEP_IN_DOUBT", "FAILED_PRECONDITION"


class CompactionFailedError(LorelogError):
    """Part of the session is a dead letter, so its memories are missing."""

    reason, status = "COMPACTION_FAILED", "FAILED_PRECONDITION"


class PermissionDeniedError(LorelogError):
    """The caller may not do this."""

    reason, status = "PERMISSION_DENIED", "PERMISSION_DENIED"


class UnauthenticatedError(PermissionDeniedError):
    """The token is missing, invalid or expired."""

    reason, status = "UNAUTHENTICATED", "UNAUTHENTICATED"


class LimitError(LorelogError):
    """The request is past a limit, which the message names."""

    reason, status = "LIMIT", "RESOURCE_EXHAUSTED"


class UnavailableError(LorelogError):
    """No answer came in time, so the outcome is unknown. Retry with the same `id`."""

    reason, status = "UNAVAILABLE", "UNAVAILABLE"


class SetupError(LorelogError):
    """lorelog cannot start as it is installed or configured."""
