"""Apart from `openai_api`, so that catching it does not import an HTTP client."""

from lorelog.errors import UnavailableError


class NoAnswerError(UnavailableError):
    """A model fell silent or broke down over a request, which either an outage or the input may cause."""
