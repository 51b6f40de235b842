"""How a thread lies in its session.

A record is one checkpoint, one task's writes, or a list of checkpoints that are dropped. It is stored as JSON that is
deflated against the records before it, which it mostly repeats. Marks cut the records into segments, and nothing is
deflated against an earlier segment or inherited from one, so a reader can begin at any mark.

Messages and records are referred to by their number, from 0, and never by `seq`, which would be wrong in a copy.
Format 1 had no marks, and one key for all records. Its records are the start of a thread's first segment.
"""

import base64
import hashlib
import zlib
from dataclasses import asdict, dataclass
from typing import Any

from lorelog.entries import Data
from lorelog.errors import SetupError
from lorelog.events import Event

FRAMEWORK = "langgraph"
FIRST_FORMAT = "1"
_FORMAT = "2"
MARK = f"{_FORMAT}:mark"

SEGMENT_BYTES = 32 << 10
"""Of the JSON of messages and records. The write that finds a segment this full begins the next."""
_WINDOW_BITS = 13

Record = dict[str, Any]


def key_of(namespace: str) -> str:
    """A record's key. It tells whether a subgraph has run before, without reading the thread."""
    digest = hashlib.blake2b(namespace.encode(errors="surrogatepass"), digest_size=6).hexdigest()
    return f"{_FORMAT}:{digest}" if namespace else _FORMAT


def require_known(key: str) -> None:
    if (format := key.partition(":")[0]) not in (FIRST_FORMAT, _FORMAT):
        raise SetupError(f"this thread is in format {format}, which needs a newer lorelog")


@dataclass(frozen=True, slots=True)
class Mark:
    """Sums up all that came before it."""

    messages: int = 0
    records: int = 0
    horizon: str = ""
    """The greatest id of a checkpoint or of its writes. All about a greater id comes after the mark."""
    unkeyed: bool = False
    """Whether a subgraph has records in format 1, which `key_of` does not find."""
    seq: int = 0

    @classmethod
    def read(cls, event: Event) -> "Mark":
        return cls(**event.data, seq=event.seq)

    def to_data(self) -> Data:
        return Data(FRAMEWORK, MARK, {name: value for name, value in asdict(self).items() if name != "seq"})


BEGINNING = Mark()


def pack(json: bytes, window: bytes) -> str:
    deflater = zlib.compressobj(wbits=-_WINDOW_BITS, zdict=window)
    return base64.b64encode(deflater.compress(json) + deflater.flush()).decode()


def unpack(packed: str, window: bytes) -> bytes:
    return zlib.decompressobj(-_WINDOW_BITS, window).decompress(base64.b64decode(packed))


def slide(window: bytes, json: bytes) -> bytes:
    """What the record after this one is deflated against."""
    return (window + json)[-(1 << _WINDOW_BITS) :]
