"""Attributes that the speaker names: "my budget is $500", "standup moved to 10:00", "Priya is my manager"."""

import re

from lorelog_common.language import known
from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_common.language.facts import Fact, normal, withdrawn
from lorelog_common.language.said import PRONOUN, Said, head
from lorelog_common.language.words import KIN, NUMBER, content, pattern, singular

_MOVE = (
    r"(?P<move>changed?|moved|pushed|raised|increased|lowered|reduced|cut|bumped|extended|updated?|rescheduled"
    r"|postponed"
    r"|dropped|went|gone|grew|grown|risen|rose|set|upped|shifted|switched|decreased|improved|renamed|upgraded|slipped"
    r"|doubled|tripled|halved|jumped|climbed|fell|fallen|shrunk|shortened|delayed|adjusted|revised|brought)"
)
_TO = r"(?: up| down| back| forward| out)?(?: (?:from|by) .{1,30}?)? (?:to|until) (?P<value>.+)"
_THING = r"(?:(?P<whose>my|our|the) )?(?P<thing>[\w'][\w' -]{1,50}?)"
_FORMS = [
    pattern(source)
    for source in (
        rf"(?:(?:i|we|they|(?:the|my|our) \w+) (?:ha(?:ve|s) )?|please ){_MOVE}(?: back)? "
        rf"(?!(?:up|down|back|from|by|forward|out) ){_THING}{_TO}",
        rf"{_THING} (?:(?:has|have|is|was|were|got|been) )*{_MOVE}(?:{_TO})",
        rf"{_THING} (?:has )?(?P<move>changed)\W+it is (?P<value>.+)",
        r"(?P<value>(?-i:[A-Z])\w+(?: (?-i:[A-Z])\w+)?) is (?P<whose>my|our) (?P<thing>[\w ]{2,30})$",
        rf"{_THING} (?:is|(?P<plural>are)|will be|(?P<verb>costs?|starts?|runs? on|listens? on|expires?|ends?|meets?"
        r"|lives in|takes?|needs?|requires?|opens?|closes?)) (?P<value>.+)",
        rf"{_THING} (?:has|have) (?P<value>{NUMBER}) (?P<unit>\w+(?: \w+)?)$",
        r"(?:i|we) have (?P<whose>an?) (?P<thing>(?:\w+ ){0,2}(?:budget|limit|salary|goal)) of (?P<value>.+)",
    )
]
_LEAD = pattern(
    r"^(?:(?:about|around|roughly|at|on|in|every|only|up to|down to|due|version|port|called|named|set to"
    r"|scheduled for) )+"
)
_AMOUNT = pattern(
    rf"(?!\w+ of (?:the|my|those)\b)(?:next )?(?:[$€£v]?{NUMBER}\b|\d|{'|'.join(MONTHS + WEEKDAYS)}|noon)"
)
_NO_THING = pattern(
    r"\bbest(?! \d| time| score)|\b(?:i|we|you|he|she|they|that|who|which|thing|part|worst|problem|issue|reason|answer"
    r"|result|output|error)\b"
)
_OF_SEVERAL = pattern(
    r"\b(?:reservation|booking|order|ticket|flight|confirmation|appointment|meeting|son|daughter|sister|brother|friend"
    r"|kid|dog|cat)\b"
)
_SAME = {
    "email address": "email",
    "e-mail": "email",
    "phone number": "phone",
    "mobile number": "phone",
    "cell number": "phone",
    "time zone": "timezone",
    "favourite": "favorite",
    "colour": "color",
    "boss": "manager",
}


def named_attribute(said: Said) -> list[Fact]:
    if found := said.match(r"((?-i:[A-Z])\w+) is (?:my )?home$|(?:my |our )?home is (?:in )?((?-i:[A-Z])[\w ]+)$"):
        return [Fact("residence", normal(found[1] or found[2]), True)]
    found = next((found for form in _FORMS if (found := form.match(said.text))), None)
    if not found or _NO_THING.search(found["thing"]) or PRONOUN.match(found["thing"]):
        return []
    parts = found.groupdict()
    attribute, stated = _attribute(found["thing"]), head(found["value"])
    value = _LEAD.sub("", stated)
    if attribute in ("", "favorite") or not normal(value) or len(value.split()) > 10:
        return []
    if value in ("cancelled", "canceled", "called off") and parts["whose"]:
        return [withdrawn(attribute)] if not _OF_SEVERAL.search(attribute) else []
    if value.startswith("not "):
        return [withdrawn(attribute, _LEAD.sub("", value[4:]))] if parts["whose"] and normal(value[4:]) else []
    if _only_describes(attribute, value) or (attribute.endswith("name") and stated.startswith(("on ", "in "))):
        return []
    attribute = _measured(attribute, value, stated)
    noun, amount = attribute.split()[-1], bool(_AMOUNT.match(value))
    named = bool(re.match(r"(?:an? )?i?[A-Z]|\S*(?:[\d@/_]|\w\.\w)", value))
    named = named and (noun == "office" or not stated.startswith(("in ", "at ", "on ")))
    sole = "favorite" in attribute or noun in known.WORD_VALUED or (noun in known.ONE_AT_A_TIME and (named or amount))
    changed = said.changed or bool(parts.get("move"))
    whose = (parts["whose"] or "").lower()
    # "My sister moved to Rome" and "Ines lives in Graz" are about people, and have their own rules.
    person = pattern(KIN).search(found["thing"]) or not whose
    if not amount and ((person and (parts.get("move") or parts.get("verb"))) or not (sole or (named and whose))):
        return []
    if pattern(rf"(?:{KIN})(?: \w+)?").fullmatch(found["thing"]) and pattern(r"\d\d?(?: years? old)?").fullmatch(value):
        return []
    if pattern(KIN).fullmatch(noun) and noun not in known.ONE_AT_A_TIME:  # A new dog is one dog more.
        changed = False
    # Two projects may each have "the deadline", and a person two daughters or two bookings.
    definite = (whose in ("my", "our", "a") or " " in attribute) and not _OF_SEVERAL.search(attribute)
    single = not said.adds and (changed or (definite and (sole or amount) and not parts.get("plural")))
    if attribute == "phone" and value[0].isalpha():
        attribute = "phone model"
    detail = singular(parts.get("unit") or parts.get("verb") or "")
    if detail and not detail.startswith(("start", "meet", "cost")) and not attribute.endswith(" port"):
        attribute += f" {normal(detail)}"
    return [Fact(attribute, normal(value), single)]


def _only_describes(attribute: str, value: str) -> bool:
    """As in "my database is slow" and "my manager is French"."""
    noun = attribute.split()[-1]
    if (noun in known.PEOPLE and value.startswith(("a ", "an "))) or re.fullmatch(r"[A-Z]\w+ [a-z]+ed", value):
        return True
    if pattern(r"[\d.,]+ ?% (?:\w+er|more|less|up|down|over|under)\b").match(value):
        return True
    if pattern(known.NATIONALITIES).fullmatch(value):
        return not pattern(r"favorite|language|major|nationality|class|subject").search(attribute)
    return value.islower() and noun in known.WORD_VALUED and bool(known.DESCRIBES.match(value))


def _measured(attribute: str, value: str, stated: str) -> str:
    """The age of "my car" is not its make, nor the size of "our database" its name."""
    if pattern(KIN).search(attribute):
        return attribute
    if attribute in known.TOOLS and pattern(r"v?\d[\d.]*$").match(value):
        return f"{attribute} version"
    if "port " in stated and not attribute.endswith("port"):
        return f"{attribute} port"
    if measure := pattern(r"\S+ \w+ (old|away)\b").match(value):
        return f"{attribute} {'age' if measure[1] == 'old' else 'distance'}"
    sized = attribute.endswith(("database", "laptop", "phone")) and pattern(r"[\d.,]+ ?[kmgt]b\b").match(value)
    return f"{attribute} size" if sized else attribute


def _attribute(thing: str) -> str:
    """One spelling for "budget for the trip" and "new trip budget"."""
    noun, *purpose = pattern(r" (?:for|of) ").split(thing, maxsplit=1)
    words = [word for word in content(" ".join([*purpose, noun])) if word not in ("new", "current", "updated")]
    name = " ".join(words)
    for other, usual in _SAME.items():
        name = re.sub(rf"\b{other}\b", usual, name)
    return "phone" if name == "number" else name
