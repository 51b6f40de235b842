"""Finds the attribute and value that an English clause states, changes or takes back.

Retiring a true fact is worse than keeping an old one. So a fact is single-valued only when its attribute has one value
by nature, or when the speaker says that it changed.
"""

from dataclasses import replace

from lorelog_common.language import choices, life
from lorelog_common.language.dates import undated
from lorelog_common.language.facts import ANY, Fact, normal, withdrawn
from lorelog_common.language.said import head, plain, subject
from lorelog_common.language.things import named_attribute
from lorelog_common.language.words import pattern

_RULES = (
    *(life.residence, life.employer, life.occupation, life.health, life.identity, life.count),
    *(choices.attitude, choices.switch, life.habit, life.parting, life.state),
)
_FORGET = pattern(
    r"(?:please )?(?:forget|disregard|ignore) (?:what i (?:said|told you)(?: earlier| before)? about|that i(?: am)?"
    r"|about my) (.+)"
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
    if instruction:
        return choices.instruction(said)
    if found := said.match(r"(?:my|our) (dog|cat|puppy|kitten)(?:,? (\w+),?)? (?:has )?(?:passed away|died)"):
        return [withdrawn("has", f"{found[1]} {found[2] or ''}")]
    if named := named_attribute(said):
        return named
    owner, rest = subject(head(said.text))
    said = replace(said, text=undated(rest))
    stated = next((stated for rule in _RULES if (stated := rule(said))), []) if rest else []
    if not owner:
        return stated
    # Someone may have two sisters, so only a name or a stated change shows that the same one is meant.
    sure = said.changed or rest.startswith(("moved", "turned")) or not _ONE_OF_SEVERAL.match(owner)
    return [
        replace(fact, attribute=f"{owner}: {fact.attribute}", single_valued=fact.single_valued and sure)
        for fact in stated
    ]
