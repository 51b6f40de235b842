"""Small tools for comparing and cutting text."""

import re

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|\d+(?:[,.]\d+)*|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|[eisy])+$")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])[ \t]+|(?<=\w\d[.!?])[ \t]+|(?<=[。！？])|\n")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_MARKUP = re.compile(r"\*\*|^[ \t]{0,12}(?:[-*•>]|#{1,6}|\d{1,2}[.)])[ \t]+|\\$", re.MULTILINE)

_COMMON = """
    a about after again all also am an and any are as at be because been before being both but by can could d did didn
    do does doesn doing don down each few for from had has have having he her here hers herself him himself his how i
    if in into is isn it its just let ll m me might mine more most much must my myself no nor not now of off ok okay on
    once one only or other our ours out over own please re really s same shall she should so some such t than thank
    thanks that the their theirs them themselves then there these they this those through to too under until up us ve
    very was we were what when where which while who whom why will with would yes you your yours
"""
COMMON = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """In lower case. In scripts without spaces, each character is a word."""
    return _WORD.findall(text.casefold())


def stem(word: str) -> str:
    """Crude, but the same for most forms of a word. A number only loses its separators."""
    return word.replace(",", "") if word[0].isdigit() else _SUFFIX.sub("", word[:24])[:6]


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in set(words(text)) - COMMON}


def sentences(text: str) -> list[str]:
    """The sentences and lines of prose, without code blocks or Markdown."""
    plain = _MARKUP.sub("", _LINK.sub(r"\1", _FENCED.sub("\n", text)))
    return [sentence for part in _SENTENCE_END.split(plain) if (sentence := " ".join(part.split()))]


def shorten(text: str, width: int) -> str:
    """Cuts between words where it can."""
    if len(text) <= width:
        return text
    return (text[:width].rpartition(" ")[0] or text[: width - 1]).rstrip(",;: ") + "…"
