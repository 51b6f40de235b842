"""The `Embedder` interface."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def model_id(self) -> str:
        """Vectors compare only with those of the same id, so a new id has every memory embedded again."""
        ...

    @property
    def latin_only(self) -> bool:
        """Whether its vectors say little about text in other scripts."""
        ...

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        """A vector of unit length for each text, or None for one that the model refuses.

        Raises `UnavailableError` when no text would work just now.
        """
        ...

    async def close(self) -> None: ...
