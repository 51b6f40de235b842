"""Tells whether two texts speak of the same things, in any language, by crude stems of their words."""

import re

from lorelog_common.language.words import FUNCTION_WORDS, wordset

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|\d+(?:[,.]\d+)*|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|[eisy])+$")

COMMON = FUNCTION_WORDS | wordset(
    "didn doesn don down few isn let might mine much must no nor not now off ok okay once one only own please really "
    "same shall thank thanks under until yes"
)


def words(text: str) -> list[str]:
    """In lower case. In scripts without spaces, each character is a word."""
    return _WORD.findall(text.casefold())


def stem(word: str) -> str:
    """Crude, but the same for most forms of a word. A number only loses its separators."""
    return word.replace(",", "") if word[0].isdigit() else _SUFFIX.sub("", word[:24])[:6]


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in set(words(text)) - COMMON}
