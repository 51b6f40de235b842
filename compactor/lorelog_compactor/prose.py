"""Cuts up prose that may be Markdown, as an assistant writes it. What comes out need not be a span of the text."""

import re

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])[ \t]+|(?<=\w\d[.!?])[ \t]+|(?<=[。！？])|\n")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_MARKUP = re.compile(r"\*\*|^[ \t]{0,12}(?:[-*•>]|#{1,6}|\d{1,2}[.)])[ \t]+|\\$", re.MULTILINE)


def sentences(text: str) -> list[str]:
    """The sentences and lines of prose, without code blocks or Markdown."""
    plain = _MARKUP.sub("", _LINK.sub(r"\1", _FENCED.sub("\n", text)))
    return [sentence for part in _SENTENCE_END.split(plain) if (sentence := " ".join(part.split()))]


def shorten(text: str, width: int) -> str:
    """Cuts between words where it can."""
    if len(text) <= width:
        return text
    return (text[:width].rpartition(" ")[0] or text[: width - 1]).rstrip(",;: ") + "…"
