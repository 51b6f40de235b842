"""English words: spelling them one way, and the few inflections that the other rules need."""

import functools
import re


def wordset(words: str) -> frozenset[str]:
    return frozenset(words.split())


@functools.lru_cache(maxsize=1024)
def pattern(source: str) -> re.Pattern[str]:
    """Only for the rules' own patterns. Compiled ones are cached, so people's words go to `occurrences` instead."""
    return re.compile(source, re.IGNORECASE)


WORD = re.compile(r"[$€£#]?\w+(?:[-'.,:/@+]\w+)*[%+#]*")
FUNCTION_WORDS = wordset(
    "a about after again all also am an and any are as at be because been before being both but by can could d did do "
    "does doing each for from had has have having he her here hers herself him himself his how i if in into is it its "
    "just ll m me more most my myself of on or other our ours out over re s she should so some such t than that the "
    "their theirs them themselves then there these they this those through to too up us ve very was we were what when "
    "where which while who whom why will with would you your yours"
)
"""Too common to tell texts apart. The index leaves them out, so a change here needs a new version of its analyser."""
KIN = (
    "wife|husband|partner|spouse|girlfriend|boyfriend|fianc[eé]e?|mother|mom|mum|father|dad|parents|sister|brother"
    "|son|daughter|kids?|child|children|baby|grand\\w+|aunt|uncle|cousin|niece|nephew|friend|roommate|neighbou?r|boss"
    "|manager|landlord|doctor|colleague|coworker|dog|puppy|cat|kitten"
)
ADVERBS = wordset(
    "absolutely actually again already also always currently definitely even eventually finally generally genuinely "
    "honestly just kinda mainly mostly never normally now officially often only personally really recently seriously "
    "simply sometimes somewhat sorta still strictly strongly totally truly typically usually"
)
MODALS = wordset("can cannot could may might must shall should will would gotta better")
PAST = wordset(
    "ate became began bet bit blew bought broke brought built came caught chose cut dealt did drank drew drove dug fed "
    "fell felt flew forgot fought found froze gave got grew had heard held hid hit hung hurt kept knew learnt led left "
    "lent lost made meant met paid put quit ran rang read rebuilt rewrote rode said sang sat saw sent set shot shut "
    "slept sold spent split spoke stole stood stuck swam taught thought threw told took tore understood was went were "
    "woke won wore wrote been done gone seen taken"
)
_SMALL = wordset("a an the my our some any to of is are am be it that this so very much quite at all too as well")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()  # noqa: SIM905
NUMBERS = {word: n for n, word in enumerate(_NUMBERS)} | {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
NUMBER = rf"(?:\d[\d,.]*|{'|'.join(NUMBERS)})"

_WORD_START, _WORD_END = re.compile(r"(?<!\w)"), re.compile(r"(?!\w)")
_CONTRACTIONS = [
    (pattern(source), full)
    for source, full in (
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|have|has|had|would|should|could)n'?t\b", r"\1 not"),
        (r"\bi'?m\b", "I am"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\b(it|that|he|she|there|here|what|name)'s\b", r"\1 is"),
        (r"'s(?= (?:moved|relocated|switched|been|got|left)\b)", " has"),
        (r"'s(?= (?:now|actually|(?:living|working) (?:in|at|for))\b)", " is"),
    )
]


def straight(text: str) -> str:
    """With plain apostrophes, and every character where it was."""
    return text.replace("’", "'")


def lowered(text: str) -> str:
    """In lower case, and every character where it was."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def occurrences(
    text: str, phrase: str, opens: re.Pattern[str] = _WORD_START, closes: re.Pattern[str] = _WORD_END
) -> list[tuple[int, int]]:
    """The spans where a phrase stands between the two edges, without overlap. What `closes` matches is included."""
    spans, at = [], text.find(phrase) if phrase else -1
    while at >= 0:
        if end := opens.match(text, at) and closes.match(text, at + len(phrase)):
            spans.append((at, end.end()))
        at = text.find(phrase, end.end() if end else at + 1)
    return spans


def expand(text: str) -> str:
    """With contractions written out."""
    text = straight(text)
    for contraction, full in _CONTRACTIONS:
        text = contraction.sub(full, text)
    return text


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes", "oes")) and word != "shoes":
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")) else word


def content(text: str) -> list[str]:
    """The words that carry meaning, spelt so that a repeat compares equal."""
    found = (word.removesuffix("'s") for word in WORD.findall(straight(text).lower()))
    return [str(NUMBERS.get(word, singular(word))) for word in found if word not in _SMALL and word not in ADVERBS]


def is_past(verb: str) -> bool:
    return verb in PAST or (verb.endswith("ed") and (not verb.endswith("eed") or verb in ("agreed", "freed")))


def third_person(verb: str) -> str:
    """The form that follows a name, given the form that follows "I"."""
    irregular = {"am": "is", "have": "has", "haven't": "hasn't", "don't": "doesn't", "dont": "doesn't"}
    if verb in irregular:
        return irregular[verb]
    if verb in MODALS or is_past(verb) or verb.endswith(("n't", "cant", "didnt")) or not verb.isalpha():
        return verb
    if verb == "wanna":
        return "wants to"
    if verb.endswith("y") and verb[-2:-1] not in "aeiou":
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else "s")
