"""Attributes of what a person has and does, and of giving those up."""

from lorelog_common.language import known
from lorelog_common.language.choices import choice, given_up, tool
from lorelog_common.language.facts import Fact, figures_and_frame, normal, withdrawn
from lorelog_common.language.said import PRONOUN, Said
from lorelog_common.language.words import NUMBER, pattern, third_person

_LONGEST_HABIT = 9
_STATE = (
    r"(?:a member of(?: the)?|an?|on|in) (?!bit|little|lot|hurry)[\w-]+(?: [\w-]+){0,2}"
    r"|\w+[- ]free|pregnant|lactose intolerant|self-employed"
)
_SCHOOL = pattern(r"(?:to )?((?-i:[A-Z])[\w.' ]{1,40} (?:primary|elementary|academy|school|high|college|university))$")


def count(said: Said) -> list[Fact]:
    if found := said.match(rf"have (\w+ed|read|written|run|done|sold|seen|won|lost) ({NUMBER}) ([a-z]+)(?: so far)?$"):
        return [Fact(f"number of {normal(found[3])} {found[1]}", normal(found[2]), said.changed and not said.adds)]
    found = said.match(
        rf"(?:have got|have|own|manage|am (?:up to|down to|at)) (?:a total of |about )?({NUMBER}) ([a-z].*)"
    )
    if not found or pattern(
        r"(?:.* (?:i|that|to)|more|other|new|of|(?:question|thing|error|bug|warning|failure|issue)s?|(?:minute|hour"
        r"|day|week)s?)\b"
    ).match(found[2]):
        return []
    thing = (
        pattern(r",| (?:named|called|in total|left)\b")
        .split(found[2])[0]
        .replace("children", "kids")
        .replace("child", "kid")
    )
    return [Fact(f"number of {normal(thing)}", normal(found[1]), not said.adds)] if normal(thing) else []


def habit(said: Said) -> list[Fact]:
    ended = said.match(r"(?:(?:do |am )?not|never|used to|(?:have )?(?:stopped|quit|gave up|given up)) (\w+) ?(.*)")
    found = ended or said.match(r"(?:am |(?:have )?started |have been )?(\w+) ?(.*)")
    if not found or PRONOUN.match(found[2]) or len(found[2].split()) > _LONGEST_HABIT:
        return []
    verb, thing = known.VERBS.get(found[1].lower()), found[2].removeprefix("got ").partition(" instead of ")[0]
    owned = pattern(r"(?:an?|no) (?!(?:\w+ )?(?:question|problem|issue|feeling|idea|bug|error))")
    if found[1] == "have" and (ended or owned.match(thing)):
        verb = "own"
    if verb == "do" and pattern(r"(?:have|not|want|need|think|know|like|love|feel)\b").match(thing):
        return []
    if verb is None or (found[1] == "going" and not ended):
        return []
    if verb in ("use", "run") and (option := tool(thing, said.changed and not said.adds) or choice(thing)):
        return [withdrawn(option.attribute, option.value) if ended else option]
    if verb in ("go", "attend") and (school := _SCHOOL.match(thing)):
        return [Fact("school", normal(school[1]), said.changed and not ended, retracts=bool(ended))]
    attribute = "has" if verb == "own" else third_person(verb)
    if ended or thing.startswith("no "):
        if verb == "drink" and not thing:
            return [withdrawn(attribute, drink) for drink in ("alcohol", "wine", "beer", "whisky")]
        bare = verb in ("smoke", "drive", "run", "swim", "cycle", "paint", "teach", "volunteer", "climb", "vape")
        ends = [withdrawn(attribute, thing.removeprefix("no "))] if normal(thing) or bare else []
        figures, frame = figures_and_frame(thing)
        return ends if frame or not ends else [*ends, withdrawn(f"{attribute} when", figures)]
    replaces = said.changed and not said.adds
    if verb == "drive" and thing.startswith(("a ", "an ")):
        return [Fact(attribute, normal(thing), replaces)]
    figures, frame = figures_and_frame(thing)
    if verb == "earn" and figures:
        return [Fact(attribute, normal(thing), replaces)]
    if figures and not frame:
        return [Fact(f"{attribute} when", figures, replaces)]
    purpose = pattern(r"(?-i:[A-Z])\S+(?: \S+)? ((?:for|as) (?!work|fun|school|every|most)[\w ]+)$").match(thing)
    if verb == "use" and purpose and replaces:
        return [Fact(attribute, normal(thing)), withdrawn(attribute, purpose[1])]
    # "I run 8 km a day now" replaces what differed from it only in its figure.
    return [Fact(attribute, normal(thing) or "yes"), *([withdrawn(attribute, frame)] if figures and replaces else [])]


def parting(said: Said) -> list[Fact]:
    gone = said.match(
        r"(?:have )?(?:sold|(?:gave|given) up(?: on)?|quit|cut out|got rid of|gave away|cancell?ed|dropped(?! off| by)"
        r"|ditched"
        r"|(?:am|went) off(?! to))"
        r" (?:(?:my|our|the) (?:old )?)?(.+)"
    )
    ended = given_up(gone[1]) if gone else []
    if gone and ended and said.match(r"(?:have )?(?:quit|gave up|given up|dropped|am off|went off)"):
        ended += [withdrawn(way, gone[1]) for way in ("studies", "does")]
        ended += [withdrawn("is", f"{way} {gone[1]}") for way in ("on", "member")]
    return ended


def state(said: Said) -> list[Fact]:
    """As in "I am a smoker" and "I am not on call any more"."""
    found = said.match(rf"(?:am( not)?|(used to be)) ({_STATE})$")
    if not found or not normal(found[3]):
        return []
    stated = Fact("is", normal(found[3]), retracts=bool(found[1] or found[2]))
    where, _, thing = found[3].partition(" ")
    way = {"on": "takes", "in": "residence"}.get(where) if stated.retracts and said.changed and normal(thing) else None
    return [stated, withdrawn(way, thing)] if way else [stated]
