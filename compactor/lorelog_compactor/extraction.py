"""Runs an extractor on a conversation of any length, and tells an outage from a conversation that it cannot read."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lorelog.errors import CompactionFailedError, LorelogError, UnavailableError
from lorelog.times import from_us
from lorelog.v1.claims_pb2 import Claim
from lorelog_common.no_answer import NoAnswerError
from lorelog_compactor.extractor import Conversation, Extractor, Turn
from lorelog_compactor.transcript import CONTEXT_TURNS

ATTEMPTS = 3

_TRIVIAL = Conversation("ana", "", [Turn(1, "user", "", "I live in Graz.", from_us(0))])


@dataclass(frozen=True)
class Extraction:
    extractor: Extractor
    piece_chars: int
    timeout: float
    """For each piece."""
    places: asyncio.Semaphore
    """Limits the pieces in work, so that waiting for the CPU does not count as taking too long."""

    async def claims(self, conversation: Conversation) -> list[Claim]:
        """Raises `UnavailableError` in an outage, and `CompactionFailedError` if a piece keeps failing."""
        return [claim for piece in pieces(conversation, self.piece_chars) for claim in await self._persist(piece)]

    async def _persist(self, piece: Conversation) -> list[Claim]:
        for _ in range(ATTEMPTS):
            try:
                return await self._once(piece)
            except NoAnswerError as error:
                # Silence is this piece's fault only if the extractor answers something else.
                await self._once(_TRIVIAL)
                failure = str(error)
            except UnavailableError:
                raise
            except Exception as error:  # Whatever an extractor raises is reported in the dead letter.
                failure = cause(error)
        raise CompactionFailedError(f"extraction failed {ATTEMPTS} times: {failure}")

    async def _once(self, piece: Conversation) -> list[Claim]:
        try:
            async with self.places, asyncio.timeout(self.timeout):
                return await self.extractor.extract(piece)
        except TimeoutError:
            raise NoAnswerError(f"the extractor gave no answer within {self.timeout:g} s (extract_timeout)") from None


def cause(error: Exception) -> str:
    """Names an error without users' text, which another library's message may hold."""
    if isinstance(error, LorelogError):
        return str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f" in {trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno}" if trace else ""
    return type(error).__name__ + where


def pieces(conversation: Conversation, size: int) -> Iterator[Conversation]:
    """Parts of about `size` characters that have something to quote, each after a little earlier context."""
    held: list[Turn] = []
    used = 0
    for turn in _parts(conversation, size):
        if used + len(turn.text) > size:
            if any(earlier.quotable for earlier in held):
                yield replace(conversation, turns=held)
            held, used = [_as_context(earlier, size) for earlier in held[-CONTEXT_TURNS:]], 0
        held.append(turn)
        used += 0 if turn.context else len(turn.text)
    if any(turn.quotable for turn in held):
        yield replace(conversation, turns=held)


def _as_context(turn: Turn, size: int) -> Turn:
    return replace(turn, text=turn.text[-size // 16 :], context=True)


def _parts(conversation: Conversation, size: int) -> Iterator[Turn]:
    for turn in conversation.turns:
        if turn.context:
            yield _as_context(turn, size)
        elif not turn.quotable:
            yield replace(turn, text=turn.text[-size // 8 :])  # a reply's end holds its question
        else:
            text = turn.text
            while len(text) > size:
                cut = max(text.rfind(end, size // 2, size) for end in ("\n", ". ")) + 1 or size
                yield replace(turn, text=text[:cut])
                text = text[cut:]
            yield replace(turn, text=text)
