"""Cautious token estimates that need no tokenizer. docs/context.md compares them with real ones."""

import math
import string
from typing import Any

MESSAGE_TOKENS = 4
_IMAGE_TOKENS = (1600, 4800)  # providers scale an image down, so its cost has a ceiling
_FILE_TOKENS = 3000  # at least: a page or two, or a file that is only named
_IMAGES = frozenset({"image", "image_url", "input_image", "computer_screenshot"})
_FILES = frozenset({"document", "file", "input_file", "input_audio"})
_MEDIA = _IMAGES | _FILES
_GEMINI_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")
_OPAQUE = frozenset({"signature", "encrypted_content", "thoughtSignature", "thought_signature"})
_FRAMING = frozenset({"role", "type", "content", "text", "parts"})


def _class_of(byte: int) -> int:
    for members, name in (
        (string.ascii_lowercase, "a"),
        (string.ascii_uppercase, "A"),
        (string.digits, "0"),
        (" ", " "),
    ):
        if chr(byte) in members:
            return ord(name)
    return ord("." if byte < 0x80 else "u" if byte < 0xF0 else "U")


_CLASSES = bytes(map(_class_of, range(256)))
# Tokens per byte of each class, and per change of class inside a word, which marks ids, hashes and base64.
_WEIGHTS = (
    *((b"a", 0.25), (b"A", 0.5), (b"0", 0.7), (b" ", 0.2), (b".", 0.75), (b"u", 0.5), (b"U", 1.5)),
    *((b"aA", 1.25), (b"a0", 0.8), (b"0a", 0.8), (b"A0", 0.6), (b"0A", 0.6), (b" 0", 0.8)),
)


def of_text(text: str) -> int:
    classes = text.encode(errors="surrogatepass").translate(_CLASSES)
    return math.ceil(sum([classes.count(pattern) * weight for pattern, weight in _WEIGHTS]))


def of_messages(messages: list[Any]) -> int:
    return sum(MESSAGE_TOKENS + of_value(message) for message in messages)


def of_value(value: Any) -> int:
    """Any part of a request: a message, a system prompt, a list of tools."""
    texts: list[str] = []
    return _gather(value, texts) + of_text(" ".join(texts))


def _gather(value: Any, texts: list[str]) -> int:
    """Collects what is read as text, and returns the tokens of the rest."""
    if isinstance(value, list):
        return sum(1 + _gather(item, texts) for item in value)
    if not isinstance(value, dict):
        texts.append(str(value))
        return 0
    if media := _media(value):
        return media
    tokens = 0
    for key, item in value.items():
        if key in _OPAQUE and isinstance(item, str):
            tokens += len(item) // 4
        elif key in _FRAMING:
            tokens += 0 if key == "role" and item in ("user", "assistant") else _gather(item, texts)
        else:
            texts.append(key)
            tokens += 2 + _gather(item, texts)
    return tokens


def _media(part: dict[str, Any]) -> int:
    kind = part.get("type")
    if part.keys().isdisjoint(_GEMINI_MEDIA) and not (isinstance(kind, str) and kind in _MEDIA):
        return 0
    blob = next((part[key] for key in _GEMINI_MEDIA if isinstance(part.get(key), dict)), None)
    if blob is not None:
        kind = "image" if str(blob.get("mimeType") or blob.get("mime_type")).startswith("image/") else "file"
    if not isinstance(kind, str) or kind not in _MEDIA:
        return 0
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") in ("text", "content"):
        return 0
    size = len(str(part))
    if blob is None and size < 200 and not part.keys() & {"source", "image_url", "file", "file_id", "file_url", kind}:
        return 0  # a tool's own data that happens to have such a type
    least, most = _IMAGE_TOKENS
    return min(max(least, size // 100), most) if kind in _IMAGES else max(_FILE_TOKENS, size // 20)
