"""Text into terms, in Python so that every index agrees. A term is never empty and holds no white space."""

import re
import unicodedata

import Stemmer

from lorelog_common.language.words import FUNCTION_WORDS, wordset
from lorelog_memory import caches

VERSION = 1
"""Raise it with any change to what is indexed, and every index is built again."""

MAX_CHARACTERS = 20_000
_LONGEST_TERM = 48

STOP_WORDS = (
    FUNCTION_WORDS
    | wordset("between during itself whose")
    | wordset("的 了 是 我 你 吗 呢 什 么 什么 です ます すか いま てい して した まし ませ せん でし って んで")
    | frozenset(map(chr, range(0x3041, 0x3097)))
)
"""Also each hiragana by itself, which is a particle or an ending."""

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or endings that join the word.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
# The vowel signs of Indic scripts are marks, which \w leaves out.
_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_SIGNS}])+(?:\+\+|#)?)")
_PLAIN_TOKEN = re.compile(r"[a-z0-9]+(?:\+\+|#)?")
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points: people often type without them.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}


def words(text: str) -> list[str]:
    """Folded to lower case without accents. A script without spaces gives each character and each pair."""
    text = text[:MAX_CHARACTERS]
    if text.isascii():
        return _PLAIN_TOKEN.findall(text.lower())
    folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    found: list[str] = []
    for run, word in _TOKEN.findall(folded):
        found += [word] if word else [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return found


def terms(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def mostly_latin(text: str) -> bool:
    letters = [] if text.isascii() else [letter for letter in text if letter.isalpha()]
    return 2 * sum("LATIN" in unicodedata.name(letter, "") for letter in letters) >= len(letters)


@caches.by_text
def stem(word: str) -> str:
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0], "english")
    # A stemmer is not safe to share between threads, and costs little to make.
    return str(Stemmer.Stemmer(language, 0).stemWord(word[:_LONGEST_TERM])) or word[:_LONGEST_TERM]
