"""How far a fact reaches: to the other names of its attribute, or, if it is hedged, to no older fact at all."""

from dataclasses import replace

from lorelog_common.language.dates import MONTHS
from lorelog_common.language.facts import Fact
from lorelog_common.language.said import Said
from lorelog_common.language.words import pattern

_ALIKE = [
    ("car", "drives"),
    ("occupation", "title", "job title", "role", "job"),
    ("dating", "girlfriend", "boyfriend", "partner"),
    ("employer", "company"),
    ("salary", "earns"),
    ("residence", "city"),
]
_DATE = pattern(rf"(?:{'|'.join(MONTHS)}) \d")
_CONDITIONAL = pattern(
    r"\b(?:(?<!even )if|unless|provided|as long as|in case|in my dreams|in theory|i hope|said no ?(?:body|one))\b"
)
_FOR_A_WHILE = pattern(
    r"\b(?:for (?:now|lent|the (?:day|night|week|weekend|month|summer|winter|holidays|moment)"
    r"|(?:a|one|two|three|a few|\d+) (?:day|week|month|while|bit)s?)|temporarily|this time|rental|loaner)\b"
)
_JUST_NOW = pattern(
    r"\b(?:not|never|off)\b.*\b(?:today|tonight|tomorrow|right now|at the moment|until"
    r"|this (?:morning|afternoon|evening|week|weekend|month))\b|\bleft .* (?:at \d|early\b|late\b)"
)
_LONG_AGO = pattern(
    r"\b(?:moved|turned|got|went|became|started|joined|died|passed)\b.*"
    r"\b(?:in (?:19|20)\d\d|years (?:ago|back)|when i was|as a (?:kid|child))\b"
)
_EARLIER_IN_LIFE = pattern(
    r"(?<!just )(?<!recently )\b(?:moved|relocated|got|went|became|started|joined)\b.*\b(?:"
    r"as an? (?:teen(?:ager)?|baby|toddler|boy|girl)|in (?:my (?:\w+[ -])?(?:teens|\w+ties|\d0s)|the '?\d{1,3}0'?s)"
    r"|at (?:the )?age|long (?:time )?ago|(?:decades?|ages) ago|after (?:college|uni(?:versity)?|high school)"
    r"|during (?:the )?(?:pandemic|covid|lockdown|war)|before (?:i|we) (?:moved|came|joined))\b"
)
_AT_TIMES = pattern(
    r"\b(?:sometimes|often|occasionally|today|tonight|this (?:morning|afternoon|evening|week|weekend)"
    r"|until (?:tomorrow|\w+day)|in (?:the )?(?:summer|winter)s?|(?:part|half) (?:of )?the (?:week|year))\b"
)
_BEGINS = pattern(
    r"\b(?:moved|relocated|move|start\w*|joined|got|took|went|gone|bec[ao]me|switched|changed|landed|accepted|hired"
    r"|settled|as of|since|from (?:today|this))\b"
)
_SETTLED = ("residence", "employer", "timezone", "diet", "marital status")
"""Attributes of which another value for a day or a season leaves the usual one true."""
_BY_DEGREE = pattern(
    r"\bnot (?:(?:always|often|usually|only|just)\b|(?!like|love|enjoy).*\b(?:well|much|often|enough|a lot)\b)"
)


def within_reach(facts: list[Fact], said: Said) -> list[Fact]:
    if not facts:
        return []
    first = facts[0]
    passing = _FOR_A_WHILE.search(said.whole)
    if _LONG_AGO.search(said.whole) and not pattern(r"\bnow\b").search(said.whole):  # It may have changed again since.
        return [] if first.retracts or first.attribute == "age" else [replace(first, single_valued=False)]
    if first.retracts:
        slight = not said.changed and (_JUST_NOW.search(said.whole) or _BY_DEGREE.search(said.whole))
        if passing or slight or _CONDITIONAL.search(said.whole):
            return []
    elif (
        _CONDITIONAL.search(said.whole)
        or (passing and first.attribute in ("residence", "employer", "drives"))
        or (first.attribute in _SETTLED and _leaves_the_usual(said))
    ):
        return [replace(first, single_valued=False)]
    return list(dict.fromkeys([*facts, *(other for fact in facts for other in _by_other_names(fact, said))]))


def _leaves_the_usual(said: Said) -> bool:
    """As in "I moved to Reno as a teenager" and "I sometimes work at Costa"."""
    stated = pattern(r", (?!i\b|we\b)| (?:and|but|where) ").split(said.whole, maxsplit=1)[0]
    at_times = _AT_TIMES.search(stated) and not _BEGINS.search(said.whole)
    return not said.changed and bool(at_times or _EARLIER_IN_LIFE.search(stated))


def _by_other_names(fact: Fact, said: Said) -> list[Fact]:
    """A new "title" also ends an "occupation", and a new version the device that was had before."""
    if fact.attribute == "iphone version" and fact.single_valued:
        return [Fact(name, "iphone", retracts=True) for name in ("has", "phone model")]
    if not fact.retracts and not (fact.single_valued and said.changed):
        return []
    if fact.retracts and not fact.value and fact.attribute == "drives":  # One may keep a car and not drive it.
        return []
    if not fact.retracts and _DATE.match(fact.value):
        return [Fact(f"{fact.attribute} date", "", retracts=True)]
    names = next((names for names in _ALIKE if fact.attribute in names), ())
    return [Fact(name, fact.value if fact.retracts else "", retracts=True) for name in names if name != fact.attribute]
