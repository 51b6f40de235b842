"""The sentence model that the embedder and the extractor share: all-MiniLM-L6-v2, in 8 bits, through ONNX Runtime.

    vectors = minilm(env.settings(ModelSettings)).embed(["Ana lives in Graz"])

Every call blocks, so make it in a thread.
"""

import functools
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lorelog.errors import UnavailableError
from lorelog_common.settings import setting

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DIMENSIONS = 384
MAX_TOKENS = 256
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MAX_CHARACTERS = 16 * MAX_TOKENS
_RETRY_AFTER = 15.0


@dataclass(frozen=True)
class ModelSettings:
    model_dir: str = setting(
        "", f"A folder with {' and '.join(FILES)} of {REPOSITORY}. If unset, they are fetched once from Hugging Face."
    )


class ModelUnavailableError(UnavailableError):
    """The model cannot be had now. This is an outage, and no fault of the text."""


class MiniLM:
    """Loads on first use, and is safe in any number of threads."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None
        self._failure = ""
        self._retry_at = 0.0

    def _load(self) -> tuple[Any, Any]:
        """Gives the tokenizer and the ONNX session. A failure is repeated for a while without another attempt."""
        with self._lock:
            if self._loaded is None:
                if time.monotonic() < self._retry_at:
                    raise ModelUnavailableError(self._failure)
                try:
                    self._loaded = _open(*(_locate(self._folder, name) for name in FILES))
                except Exception as error:  # The hub, the tokenizer and ONNX Runtime share no narrower class.
                    self._retry_at = time.monotonic() + _RETRY_AFTER
                    self._failure = (
                        f"cannot load the sentence model from {self._folder or 'Hugging Face'}: {error}. Put "
                        f"{' and '.join(FILES)} of {REPOSITORY} in a folder, and name it with --model-dir "
                        "(LORELOG_MODEL_DIR)"
                    )
                    raise ModelUnavailableError(self._failure) from error
            return self._loaded

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One row of unit length for each text, from its first MAX_TOKENS tokens."""
        import numpy as np

        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        # One text a run: the model picks its 8-bit ranges per run, so in a batch a vector would depend on its company.
        for row, text in enumerate(texts):
            mean = self._token_states(text).mean(axis=0)
            vectors[row] = mean / np.linalg.norm(mean)
        return vectors

    def _token_states(self, text: str) -> Any:
        """The last layer's row for each token."""
        import numpy as np

        tokenizer, session = self._loaded or self._load()
        encoding = tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode())
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0]


def minilm(settings: ModelSettings) -> MiniLM:
    """The process's one model for these settings."""
    return _shared(settings.model_dir)


@functools.cache
def _shared(folder: str) -> MiniLM:
    return MiniLM(folder)


def _locate(folder: str, name: str) -> Path:
    if folder:
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise FileNotFoundError(f"there is no file {path}")
        return path
    if cached := _cached(name):
        return cached
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(REPOSITORY, name, cache_dir=_hub_cache()))


def _hub_cache() -> Path:
    """Hugging Face's cache, found without its library, which takes longer to import than the model to load."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()


def _cached(name: str) -> Path | None:
    snapshots = _hub_cache() / f"models--{REPOSITORY.replace('/', '--')}" / "snapshots"
    return min((path for path in snapshots.glob(f"*/{name}") if path.is_file()), default=None)


def _open(vocabulary: Path, weights: Path) -> tuple[Any, Any]:
    # ONNX Runtime reports to its makers unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    # Each run stays on its caller's thread, so there is no pool to spin while idle.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return tokenizer, onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
