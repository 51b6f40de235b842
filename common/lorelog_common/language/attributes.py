"""Finds the attribute and value that an English clause states, changes or takes back.

Retiring a true fact is worse than keeping an old one. So a fact is single-valued only when its attribute has one value
by nature, or when the speaker says that it changed.
"""

from dataclasses import replace

from lorelog_common.language import choices, habits, life
from lorelog_common.language.dates import undated
from lorelog_common.language.facts import ANY, Fact, normal, withdrawn
from lorelog_common.language.reach import within_reach
from lorelog_common.language.rewording import CLAUSES, PREDICATES, reworded
from lorelog_common.language.said import Said, head, plain, subject
from lorelog_common.language.things import named_attribute
from lorelog_common.language.words import pattern

_RULES = (
    *(life.residence, life.employer, life.occupation, life.health, life.relationship, life.identity),
    *(habits.count, choices.attitude, choices.switch, habits.habit, habits.parting, habits.state),
)
_FORGET = pattern(
    r"(?:please |you can )?(?:forget|disregard|ignore|scratch|scrap|delete|erase|never mind) "
    r"(?:(?:what|everything|anything) i (?:said|told you|mentioned)(?: earlier| before)? about|that i(?: am)?"
    r"|about my) ([^,]+)"
)
_ONE_OF_SEVERAL = pattern(
    r"(?:sister|brother|friend|son|daughter|colleague|coworker|cousin|kid|aunt|uncle|neighbou?r|dog|cat)$"
)


def facts(clause: str, *, instruction: bool = False, changed: bool = False) -> list[Fact]:
    """Empty if no attribute is recognised. `changed` says that the words before the clause announced a change."""
    said = plain(clause, changed)
    if found := _FORGET.match(said.text):
        return [withdrawn(ANY, topic)] if normal(topic := head(found[1])) else []
    if found := said.match(r"(?:please )?use (\S+) (?:as|for) my ((?:\w+ )?(?:e-?mail|number|name|username))\b"):
        return named_attribute(plain(f"my {found[2]} is {found[1]}", changed=True))
    said = reworded(said, CLAUSES)
    if instruction and not said.match("my "):
        return choices.instruction(said)
    return within_reach(named_attribute(said), said) or _of_person(said)


def _of_person(said: Said) -> list[Fact]:
    owner, rest = subject(head(said.text))
    said = reworded(replace(said, text=undated(rest)), PREDICATES)
    stated = within_reach(next((stated for rule in _RULES if (stated := rule(said))), []), said) if rest else []
    if not owner:
        return stated
    # Someone may have two sisters, so only a name or a stated change shows that the same one is meant.
    sure = said.changed or rest.startswith(("moved", "turned")) or not _ONE_OF_SEVERAL.match(owner)
    return [
        replace(fact, attribute=f"{owner}: {fact.attribute}", single_valued=fact.single_valued and sure)
        for fact in stated
    ]
