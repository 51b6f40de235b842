"""Attributes of a person: home, work, health, partner and who they are."""

from lorelog_common.language import known
from lorelog_common.language.choices import given_up
from lorelog_common.language.facts import Fact, normal, withdrawn
from lorelog_common.language.places import is_place, is_region, may_be_place
from lorelog_common.language.said import Said
from lorelog_common.language.words import NUMBER, pattern

_NO_JOB = r"good|bad|better|great|terrible|decent|keen|amateur|volunteer|home|dog|cat|pet|car|proud|not"
_JOB = rf"(?:(?!(?:{_NO_JOB}) )[\w-]+ ){{0,2}}(?:{known.JOBS})"
_POST = r"(?:an? |my )?(?:new )?(?:job|role|position)(?: as an? [\w ]{1,30}?)?"
_NO_EMPLOYER = pattern(
    r".*\b(?:club|gym|group|class|choir|band|team|church|society|league|program\w*|community|call|meeting|party|course"
    r"|challenge|library|toastmasters|facebook|instagram|twitter|tiktok|reddit|discord|strava|linkedin"
    r"|for (?:lunch|dinner))\b"
)
_NO_HOME = pattern(
    r".*\b(?:team|department|plan|tier|repo|branch|when i was|as a (?:kid|child)|and (?:left|then)|a part of"
    r"|for (?:college|a \w+$|(?!retiring)\w+ing$|(?:our|the) project))"
)
_AS_A_FIRM = pattern(r"we are (?:\w+ )?(?:based|located)")
_AS_A_TEAM = pattern(r"we (?:\w+ ){0,2}moved (?:over |back |from [\w ]{1,30} )?to (?!an? )")
_NO_WORK = pattern(r"(?:have )?started at .*\b(?:university|college|school|gym)\b|.*, s?he is\b|.*\bvolunteer")
_LATELY = pattern(r"\b(?:have|just|recently|finally|yesterday|last|this|ago|back)\b")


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
    if not place or not may_be_place(place, said.text) or _NO_HOME.match(said.text):
        return []
    if _AS_A_FIRM.match(said.whole) or (_AS_A_TEAM.match(said.whole) and not is_place(place, said.text)):
        return []
    # A move to a country, at no stated time, may be how they came to their town.
    replaces = said.changed or not is_region(place) or bool(moved and _LATELY.search(said.whole))
    return [Fact("residence", normal(place), replaces and not said.adds)]


def employer(said: Said) -> list[Fact]:
    if firm := said.name(
        r"(?:(?:(?:do |am )?not|used to|stopped) (?:work|working) (?:at|for)|am not (?:at|with)"
        rf"|(?:have )?(?:(?:left|quit|lost) {_POST} at|(?:resigned|retired|(?:got|was|been) (?:laid off|fired)) "
        r"(?:from|by|at))) "
    ):
        return [withdrawn("employer", firm)]
    if said.match(
        r"(?:(?:have )?(?:quit|left|lost) my job(?: at)?|(?:am |have )?(?:retired|unemployed|between jobs|out of work)"
        r"|(?:got|was) (?:laid off|fired)"
        r"|(?:do )?not work there)$"
    ):
        return [withdrawn("employer")]
    firm = said.name(
        r"(?:(?:work|am working|am starting|am employed|have (?:worked|been working)|(?:have )?started(?: working)?)"
        rf"(?: as an? [\w ]{{1,30}}?)?|(?:have )?(?:got|started|took|accepted|landed|have) {_POST}|(?:got|was) hired"
        rf"|(?:have )?(?:switched|changed) jobs(?: and work)?|am (?:an?|the) {_JOB}(?<!student)) "
        r"(?:at|for|by|with(?:(?<=job with)|(?<=role with)|(?<=position with))|to(?<=jobs to)) "
    )
    if not firm and not _NO_EMPLOYER.match(said.text):
        # One joins many things, so only a job that is left or named shows that this is an employer.
        firm = said.name(
            r"(?:have )?(?:(?:left|quit) [\w ]{1,30} (?:and joined|to join|and (?:work|started) at)"
            rf"|joined(?! the)(?=.* as (?:an?|their|the) {_JOB}\b)) "
        )
    if firm and not _NO_WORK.match(said.text):
        return [Fact("employer", normal(firm), not said.adds and not said.match(r".* on \w+days\b"))]
    if left := said.name(r"(?:have )?(?:left|quit) "):
        for_good = "for good" in said.whole or (said.match("have ") and not said.match(r".* (?:for|and) "))
        ways = ("employer", "joined", "residence") if for_good else ("employer", "joined")
        return [*(withdrawn(way, left) for way in ways), *given_up(left)]
    joined = "" if _NO_EMPLOYER.match(said.text) else said.name(r"(?:have )?joined (?!the)")
    return [Fact("joined", normal(joined))] if joined and not said.match(r".* for ") else []


def occupation(said: Said) -> list[Fact]:
    found = said.match(
        r"(?:(?:am|do)(?P<no> not)?(?: work(?:ing)? as)?|work as|(?P<new>became|(?:got|was|have been) promoted to))"
        rf"(?: an?| the)? (?!my |our )(?P<job>{_JOB})$"
    )
    if not found:
        return []
    replaces = not found["no"] and not said.adds and (said.changed or bool(found["new"]) or " again" in said.whole)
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


def relationship(said: Said) -> list[Fact]:
    if found := said.match(
        r"(?:am( not)?|(?:have )?got) (married|single|divorced|engaged|widowed)( (?:to|from) (?-i:[A-Z])\w+)?$"
    ):
        status = Fact("marital status", found[2].lower(), not found[1], retracts=bool(found[1]))
        if found[1] and found[3]:  # They may be married to someone else.
            return [status] if said.changed else []
        parted = status.value == "divorced" and not found[1] and said.match("(?:have )?got")
        return [status, *(withdrawn(name) for name in ("wife", "husband", "spouse") if parted)]
    if name := said.name(r"(?:am|(?:have )?started) (?:dating|going out with) "):
        return [Fact("dating", normal(name), said.changed)]
    if found := said.match(
        r"(?:(?:have )?(?:broke|broken|split) up|am not (?:dating|going out))(?:(?: with)? ((?-i:[A-Z])\w+))?$"
    ):
        return [withdrawn("dating", found[1] or "")]
    return []


def identity(said: Said) -> list[Fact]:
    if found := said.match(r"(?:am|(?:have )?turned) (\d{1,3})(?: years? old\b.*)?$"):
        return [Fact("age", found[1], True)]
    if name := said.name(r"(?:go by|(?:prefer|like) (?:to be|being) called) "):
        return [Fact("called", normal(name), True)]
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
