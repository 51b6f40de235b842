"""Attributes of a person: home, work, who they are, what they have and what they do."""

from lorelog_common.language import known
from lorelog_common.language.choices import choice, given_up, tool
from lorelog_common.language.facts import Fact, normal, withdrawn
from lorelog_common.language.said import PRONOUN, Said
from lorelog_common.language.words import NUMBER, content, pattern, third_person

_JOB = rf"(?:[\w-]+ ){{0,2}}(?:{known.JOBS})"
_POST = r"(?:an? |my )?(?:new )?(?:job|role|position)(?: as an? [\w ]{1,30}?)?"
_NO_EMPLOYER = pattern(
    r".*\b(?:club|gym|group|class|choir|band|team|church|society|league|program\w*|community|call|meeting|party|course"
    r"|challenge|library|toastmasters|facebook|instagram|twitter|tiktok|reddit|discord|strava|linkedin"
    r"|for (?:lunch|dinner))\b"
)
_LONGEST_HABIT = 9


def residence(said: Said) -> list[Fact]:
    gone = r"(?:(?:(?:do |am )?not|used to) (?:live|living|based) in|(?:have )?moved (?:out of|away from)) "
    if place := said.name(gone):
        return [withdrawn("residence", place)]
    if said.changed and said.match(r"(?:do )?not live there$"):
        return [withdrawn("residence")]
    moved = said.name(r"(?:have )?(?:moved|relocated|made the move)(?: back| over| house)?(?: from [\w ,]{1,30}?)? to ")
    moved = moved or said.name(r"(?:have )?left [\w ]{1,30} and (?:moved to|live in|settled in) ")
    place = moved or said.name(
        r"(?:live|reside|rent an? (?:flat|apartment|room|house)|am (?:living|based|located|settled)"
        r"|have (?:been living|lived(?=.* for )|settled)|settled) in "
    )
    other = (
        r".*\b(?:team|department|plan|tier|repo|branch|when i was|as a (?:kid|child)|and (?:left|then)|for (?:college"
        r"|a \w+$))"
    )
    if not place or place.lower().split()[0] in known.TOOLS or said.match(other):
        return []
    region = place.lower().split()[-1] in known.REGIONS
    return [Fact("residence", normal(place), not said.adds and (bool(moved) or said.changed or not region))]


def employer(said: Said) -> list[Fact]:
    if firm := said.name(
        r"(?:(?:(?:do |am )?not|used to|stopped) (?:work|working) (?:at|for)|am not (?:at|with)"
        rf"|(?:have )?(?:(?:left|quit|lost) {_POST} at|(?:resigned|retired|(?:got|was|been) (?:laid off|fired)) "
        r"(?:from|by|at))) "
    ):
        return [withdrawn("employer", firm)]
    if said.match(
        r"(?:(?:have )?(?:quit|left|lost) my job|(?:am |have )?(?:retired|unemployed)|(?:got|was) (?:laid off|fired)"
        r"|(?:do )?not work there)$"
    ):
        return [withdrawn("employer")]
    firm = said.name(
        r"(?:(?:work|am working|am starting|am employed|have (?:worked|been working)|(?:have )?started(?: working)?)"
        rf"(?: as an? [\w ]{{1,30}}?)?|(?:have )?(?:got|started|took|accepted|landed|have) {_POST}|(?:got|was) hired"
        rf"|(?:have )?(?:switched|changed) jobs(?: and work)?|am (?:an?|the) {_JOB}) "
        r"(?:at|for|by|with(?<=job with)|to(?<=jobs to)) "
    )
    if not firm and not _NO_EMPLOYER.match(said.text):
        firm = said.name(
            r"(?:have )?(?:(?:left|quit) [\w ]{1,30} (?:and joined|to join|and (?:work|started) at)|joined(?! the)) "
        )
    if firm:
        return [Fact("employer", normal(firm), not said.adds)]
    if left := said.name(r"(?:have )?(?:left|quit) "):
        return [withdrawn("employer", left), *given_up(left)]
    return []


def occupation(said: Said) -> list[Fact]:
    found = said.match(
        r"(?:am(?P<no> not)?|(?:work|am working) as|(?P<new>became|(?:got|was|have been) promoted to))"
        rf"(?: an?| the)? (?!my |our )(?P<job>{_JOB})$"
    )
    if not found:
        return []
    replaces = not found["no"] and not said.adds and (said.changed or bool(found["new"]))
    return [Fact("occupation", normal(found["job"]), replaces, retracts=bool(found["no"]))]


def health(said: Said) -> list[Fact]:
    found = said.match(r"(?:am (not )?allergic to|(do not )?have an? (?:\w+ )?allergy to) (.+)") or said.match(
        r"(?:(do not have)|((?:have )?outgr[eo]wn?)|have) (?:an?|my) (?:severe |mild |serious )?([\w ]+) allergy$"
    )
    if found:
        return [Fact("allergy", normal(found[3]), retracts=bool(found[1] or found[2]))]
    if found := said.match(
        r"(?:(am not|(?:have )?stopped being|used to be)|am|(?:have )?(?:went|gone|become|became)) "
        r"(?:an? )?(vegan|vegetarian|pescatarian)$"
    ):
        return [Fact("diet", found[2].lower(), not found[1], retracts=bool(found[1]))]
    if said.match(r"(?:eat|am eating|(?:have )?(?:started|gone back to|went back to) eating) meat$"):
        return [Fact("eats", "meat"), withdrawn("diet")]
    if found := said.match(rf"(?:weigh|am (?:down to|up to)) (?:about )?({NUMBER} ?(?:kg|kilos|lbs|pounds))$"):
        return [Fact("weight", normal(found[1]), True)]
    return []


def identity(said: Said) -> list[Fact]:
    if found := said.match(r"(?:am|(?:have )?turned) (\d{1,3})(?: years? old\b.*)?$"):
        return [Fact("age", found[1], True)]
    if name := said.name(r"(?:go by|(?:prefer|like) (?:to be|being) called) "):
        return [Fact("called", normal(name), True)]
    if found := said.match(r"(?:am|(?:have )?got) (married|single|divorced|engaged|widowed)$"):
        return [Fact("marital status", found[1].lower(), True)]
    if name := said.name(r"(?:am|(?:have )?started) dating "):
        return [Fact("dating", normal(name), said.changed)]
    if said.match(r"(?:have )?(?:broke|broken|split) up(?: with (?-i:[A-Z])\w+)?$"):
        return [withdrawn("dating")]
    if found := said.match(r"am (?:in|on) ((?:[ecmp][sd]?t|[cew]es?t|ist|jst|bst|aest|utc|gmt)(?:[+-]\d+)?)$"):
        return [Fact("timezone", normal(found[1]), True)]
    moved = r"(?:have )?(?:upgraded|downgraded|switched|moved)(?: from .{1,30})? to"
    if found := said.match(
        rf"(?:am (?:on|in)|({moved})) (?:the )?([\w+/ -]{{1,30}}) (plan|tier|team|shift|time ?zone)$"
    ):
        sole = found[3] != "team" or said.changed or bool(found[1])
        return [Fact(found[3].lower().replace(" ", ""), normal(found[2]), sole)]
    if found := said.match(r"am (?:an? )?(gold|silver|platinum|bronze|diamond|regular) member$"):
        return [Fact("membership", found[1].lower(), said.changed)]
    return []


def count(said: Said) -> list[Fact]:
    found = said.match(
        rf"(?:have got|have|own|manage|am (?:up to|down to|at)) (?:a total of |about )?({NUMBER}) ([a-z].*)"
    )
    if not found or pattern(
        r"(?:.* (?:i|that|to)|more|other|new|of|(?:question|thing|error|bug|warning|failure|issue)s?|(?:minute|hour"
        r"|day|week)s?)\b"
    ).match(found[2]):
        return []
    thing = (
        pattern(r",| (?:named|called|in total)\b")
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
    verb, thing = known.VERBS.get(found[1].lower()), found[2].removeprefix("got ")
    owned = pattern(r"(?:an?|no) (?!(?:\w+ )?(?:question|problem|issue|feeling|idea|bug|error))")
    if found[1] == "have" and (ended or owned.match(thing)):
        verb = "own"
    if verb == "do" and pattern(r"(?:have|not|want|need|think|know|like|love|feel)\b").match(thing):
        return []
    if verb is None or (found[1] == "going" and not ended):
        return []
    if verb in ("use", "run") and (option := tool(thing, said.changed and not said.adds) or choice(thing)):
        return [withdrawn(option.attribute, option.value) if ended else option]
    attribute = "has" if verb == "own" else third_person(verb)
    if ended or thing.startswith("no "):
        bare = verb in ("smoke", "drive", "run", "swim", "cycle", "paint", "teach", "volunteer", "climb", "vape")
        ends = [withdrawn(attribute, thing.removeprefix("no "))] if normal(thing) or bare else []
        figures, frame = _figures(thing)
        return ends if frame or not ends else [*ends, withdrawn(f"{attribute} when", figures)]
    replaces = said.changed and not said.adds
    if verb == "drive" and thing.startswith(("a ", "an ")):
        return [Fact(attribute, normal(thing), replaces)]
    figures, frame = _figures(thing)
    if figures and not frame:
        return [Fact(f"{attribute} when", figures, replaces)]
    # "I run 8 km a day now" replaces what differed from it only in its figure.
    return [Fact(attribute, normal(thing) or "yes"), *([withdrawn(attribute, frame)] if figures and replaces else [])]


def _figures(text: str) -> tuple[str, str]:
    """Its numbers and weekdays, and its other words."""
    words = [word for word in content(text) if word not in ("on", "every", "each", "per", "and")]
    figures = [word for word in words if known.FIGURE.fullmatch(word)]
    return " ".join(figures), " ".join(word for word in words if word not in figures)


def parting(said: Said) -> list[Fact]:
    gone = said.match(
        r"(?:have )?(?:sold|(?:gave|given) up(?: on)?|quit|cut out|got rid of|gave away|cancell?ed|dropped(?! off| by)"
        r"|ditched"
        r"|(?:am|went) off(?! to))"
        r" (?:(?:my|our|the) (?:old )?)?(.+)"
    )
    return given_up(gone[1]) if gone else []


def state(said: Said) -> list[Fact]:
    """As in "I am a smoker" and "I am not on call any more"."""
    found = said.match(r"(?:am( not)?|(used to be)) ((?:an?|on|in) (?!bit|little|lot|hurry)[\w-]+(?: [\w-]+){0,2})$")
    return [Fact("is", normal(found[3]), retracts=bool(found[1] or found[2]))] if found and normal(found[3]) else []
