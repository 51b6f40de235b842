"""What a clause says about one attribute, which is what lets memory fold repeats, updates and retractions."""

from dataclasses import dataclass

from lorelog_common.language.known import FIGURE
from lorelog_common.language.words import content

ANY = "*"
"""The attribute of a retraction that names no attribute, as with "forget what I said about window seats"."""


@dataclass(frozen=True)
class Fact:
    """The fields of the same names in a claim. A clause's first fact carries its text, and any others only retract.

    Those others concern what was said before, so in a conversation they apply first.
    """

    attribute: str
    value: str
    single_valued: bool = False
    retracts: bool = False


def normal(text: str) -> str:
    return " ".join(content(text))


def withdrawn(attribute: str, text: str = "") -> Fact:
    return Fact(attribute, normal(text), retracts=True)


def figures_and_frame(text: str) -> tuple[str, str]:
    """Its numbers, weekdays and addresses, and its other words."""
    words = [word for word in content(text) if word not in ("on", "every", "each", "per", "and", "time")]
    figures = [word for word in words if FIGURE.fullmatch(word)]
    return " ".join(figures), " ".join(word for word in words if word not in figures)
