"""Clauses that take their meaning from the one beside them.

"I'm in Graz now" may be said on any trip. Beside "I don't live in Porto any more" it tells a new home.
"""

import re
from collections.abc import Sequence

from lorelog_common.language import attributes
from lorelog_common.language.facts import Fact, normal
from lorelog_common.language.places import is_place, is_region
from lorelog_common.language.words import expand, pattern

_WORD = r"(?!(?:now|right|today|tonight|this|these|for|until|on|at|with|since)\b)[^\W\d][\w&.'-]*"
_NOW = r"(?:now|these days|nowadays|instead)"
_THERE = pattern(
    rf"(?:{_NOW},? )?(?:(?P<who>i|we|s?he|they|it) (?:am|are|is) )?(?:(?:now|over|back) )*(?:(?P<where>in|at|with) )?"
    rf"(?P<name>{_WORD}(?: {_WORD}){{0,3}})(?:, (?-i:[A-Z])\w+)?(?P<now> {_NOW})?"
    r"(?: with (?:my|our|the) [\w ]+| since [\w ]+|, (?P<aside>(?:just )?(?:moved|relocated)\b.*))?$"
)
"""It has no room for "this week" or "for a conference", which tell of a stay."""
_JOINT = pattern(r"(?:,|\s?[-–—]|,? but) (?!but )")
_NO_MORE = pattern(r"\b(?:any ?more|no longer)\b")
_OWN = r"(?:(?:(?:my )?\w+ and )?(?:i|we) (?:(?:have|had|\w+ly|just) )*|just |)"
_MOVED = pattern(
    rf"{_OWN}(?:moved|relocated)(?:$|,| (?:house|home|cities|countries|abroad|again|here|away|out|over|back|from|to|in"
    r"|for|with|last|this (?:week|month|year)|yesterday|recently|[\w ]+ ago)\b)"
)
_NEW_JOB = pattern(
    rf"{_OWN}(?:(?:(?:got|have|started|found|landed|took) an? )?new job|(?:changed|switched) (?:jobs|companies"
    r"|employers))\b"
)
_OF_WORK = pattern(r"\b(?:work\w*|job|role|position|resigned|fired|laid off)\b")
_MOVED_TO = pattern(r"(?:i|we) (?:have )?(?:just )?moved (?:over )?to ((?-i:[A-Z])[\w.-]*)$")


def meant(clause: str, beside: str, facts: Sequence[Fact]) -> str:
    """The clause in full, if it tells a new home or employer beside another clause with these facts. Otherwise ""."""
    there = _THERE.match(_plain(clause))
    if not there or not (there["where"] or (there["who"] == "it" and there["now"])):
        return ""
    if not (there["who"] or there["now"] or _NO_MORE.search(beside)):  # As in "I used to live in Porto, in Foz".
        return ""
    full = _in_full(there, beside, facts)
    full = full.lower() if clause.islower() and is_place(there["name"], clause) else full
    return full if any(fact.single_valued for fact in attributes.facts(full)) else ""


def _in_full(there: re.Match[str], beside: str, facts: Sequence[Fact]) -> str:
    first, who, name = facts[0] if facts else Fact("", ""), (there["who"] or "").lower(), there["name"]
    owner, _, attribute = first.attribute.rpartition(": ")
    ended = attribute if first.retracts and first.value != normal(name) else ""
    subject, ending = "I", ""
    if who in ("he", "she", "they") or (owner and who not in ("i", "we")):
        if not owner or (at := beside.lower().find(owner)) < 0:
            return ""
        subject, ending = beside[: at + len(owner)], "" if owner.endswith("parents") else "s"
    elif owner:
        ended = ""
    speaker, beside = who in ("i", "we"), _plain(beside)
    arrived = bool(facts) and not first.retracts and not (attribute == "residence" and is_region(first.value))
    moved = speaker and (there["aside"] or (_MOVED.match(beside) and not arrived))
    if there["where"] in ("in", None) and (ended == "residence" or moved):
        return f"{subject} live{ending} in {name} now"
    left = ended == "employer" and _OF_WORK.search(beside) and (first.value or there["where"] == "at")
    if there["where"] != "in" and (left or (speaker and _NEW_JOB.match(beside))):
        return f"{subject} work{ending} at {name} now"
    return ""


def sequel(clause: str, facts: Sequence[Fact]) -> re.Match[str] | None:
    """Where a clause that ends a home or a job goes on to the new one, as in "…, it's Boise these days"."""
    joints = _JOINT.finditer(clause) if facts and facts[0].retracts else ()
    return next((at for at in joints if meant(clause[at.end() :], clause[: at.start()], facts)), None)


def switched(clause: str, before: str, facts: Sequence[Fact]) -> str:
    """After "I stopped using Bing", "I moved to Kagi" is "I use Kagi". It is "" for any other clause."""
    moved = _MOVED_TO.match(_plain(clause))
    gave_up = facts and facts[0].retracts and pattern(r"\b(?:use|using|ditched|uninstalled) (?-i:[A-Z])").search(before)
    return f"I use {moved[1]}" if moved and gave_up and not is_place(moved[1], clause) else ""


def _plain(clause: str) -> str:
    return expand(clause).rstrip(".! ")
