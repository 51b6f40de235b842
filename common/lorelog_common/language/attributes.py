"""Finds the attribute and value that an English clause states, changes or takes back.

Retiring a true fact is worse than keeping an old one. So a fact is single-valued only when its attribute has one value
by nature, or when the speaker says that it changed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from lorelog_common.language import known
from lorelog_common.language.dates import MONTHS, WEEKDAYS, undated
from lorelog_common.language.facts import ANY, Fact, normal, withdrawn
from lorelog_common.language.words import ADVERBS, KIN, NUMBER, content, expand, pattern, singular, third_person

_CHANGED = pattern(
    r"\b(?:now|these days|nowadays|actually|instead|any ?more|no longer|new|updated|correction|going forward|from now on)\b"
)
_FILLER = pattern(
    rf"\b(?:from now on|going forward|these days|nowadays|right now|for good|any ?more|any longer|instead(?! of)|by the way"
    rf"|a lot|as well|too$|{'|'.join(sorted(ADVERBS - {'never'}))})\b"
)
_TAIL = pattern(
    r",? (?:because|since|due to|so that|but|which|although|though|after all)\b|, (?:so|as|not|and)\b| [-–—] |: | \("
)
_OTHER = pattern(rf"(?:(?:my|our) ((?:\w+ )?(?:{KIN}))\b,? ?)?((?-i:[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)?))?,? ?(?=[a-z])")
_PRONOUN = pattern(r"\b(?:it|that|this|those|these|them|you|your|him|her|there|here|how|what|when|one)\b")
_AMOUNT = pattern(
    rf"(?:(?:about|around|roughly|at|on|in|only|up to|due|version) )*(?:[$€£v]?{NUMBER}|{'|'.join(MONTHS + WEEKDAYS)}|noon)"
)
_NAME = r"(?:the )?([^\W\d][\w&.'-]*(?: (?:(?:de|am|of|upon) )?(?-i:[A-ZÀ-Þ])[\w&.'-]*){0,3})"
_NO_NAME = pattern(
    r"(?:an?|my|our|his|her|their|this|that|home|night|nights|work|fear|hope|town|new|another|sales|marketing|tech|it"
    r"|finance|school|college|bed|in|on|with|as|for|from|to)\b"
)
_BASES = "drink|eat|play|use|smoke|drive|ride|run|swim|take|wear|watch|read|speak|teach|study|practice|go|work|live|own|follow|attend|volunteer|cycle|commute|coach|manage|lead|collect|bake|cook|paint|need|deploy|rent"  # noqa: E501
_VERBS = {
    form: base
    for base in _BASES.split("|")
    for form in (base, third_person(base), base + "ing", base[:-1] + "ing", base + base[-1] + "ing")
}
_HABITS = ("drinks", "eats", "plays", "uses", "takes", "has", "drives", "goes", "attends", "follows")


@dataclass(frozen=True)
class _Said:
    """A clause without its subject, with contractions written out and fillers gone."""

    text: str
    changed: bool
    """It is worded as a change."""
    adds: bool
    """It is worded as an addition."""
    careless: bool
    """It has no capitals, so names cannot be told by them."""

    def match(self, source: str) -> re.Match[str] | None:
        return pattern(source).match(self.text)

    def name(self, source: str) -> str:
        """The name that follows these words, or ""."""
        found = self.match(source + _NAME)
        if not found or not (found[1][0].isupper() or self.careless):
            return ""
        return "" if found[1].islower() and _NO_NAME.match(found[1]) else found[1]


def facts(clause: str, *, instruction: bool = False, changed: bool = False) -> list[Fact]:
    """Empty if no attribute is recognised. `changed` says that the words before the clause announced a change."""
    full = expand(clause).rstrip(".!? ")
    changed = changed or bool(_CHANGED.search(full))
    text = " ".join(_FILLER.sub("", full.replace("no longer", "not").replace("No longer", "not")).split()).strip(", ")
    text = pattern(r"^(?:as of|since|starting|last|this) [^,]{1,25}, |^(?:yesterday|today|last \w+),? ").sub("", text)
    if found := pattern(
        r"(?:please )?(?:forget|disregard|ignore) (?:what i (?:said|told you) about|that i|about my) (.+)"
    ).match(text):
        return [withdrawn(ANY, topic)] if normal(topic := _TAIL.split(found[1])[0].removeprefix("am ")) else []
    if instruction:
        return _instruction(pattern(r"^(?:(?:can|could|would) you |please |you can )+").sub("", text))
    if found := _setting(text, changed):
        return found
    owner, rest = _subject(_TAIL.split(text)[0])
    said = _Said(
        undated(rest),
        changed,
        bool(pattern(r"\b(?:also|too|as well|second|another)\b").search(full)),
        clause[1:].islower(),
    )
    found = next((found for rule in _RULES if (found := rule(said))), []) if rest else []
    if owner in ("i", "we"):
        return found
    # Someone may have two sisters, so only a name or a stated change shows that the same one is meant.
    sure = (
        changed
        or "moved" in rest
        or singular(owner)
        not in ("sister", "brother", "friend", "son", "daughter", "colleague", "cousin", "kid", "dog", "cat")
    )
    return [
        replace(fact, attribute=f"{owner}: {fact.attribute}", single_valued=fact.single_valued and sure)
        for fact in found
    ]


def _subject(text: str) -> tuple[str, str]:
    """Who the clause is about, and the rest as it would follow "I"."""
    if found := pattern(r"(?:my \w+ and )?(i|we) (?:are\b)?").match(text):
        return found[1].lower(), ("am" if found[0].endswith("are") else "") + text[found.end() :]
    found = _OTHER.match(text)
    if (
        not found
        or not (owner := found[2] or found[1])
        or _PRONOUN.match(owner)
        or owner.lower() in ("he", "she", "they", "the")
    ):
        return "", ""
    verb, _, rest = text[found.end() :].partition(" ")
    if verb in ("moved", "switched", "stopped", "quit", "left", "joined", "not", "turned") or verb.endswith("s"):
        if verb == "not":
            verb, _, rest = rest.partition(" ")
            return owner.lower(), f"not {singular(verb)} {rest}"
        return owner.lower(), f"{ {'is': 'am', 'has': 'have', 'does': 'do'}.get(verb, singular(verb)) } {rest}"
    return "", ""


def _instruction(text: str) -> list[Fact]:
    if found := pattern(r"(do not |never |stop )?(?:call|calling|address|refer to) me (?:as )?([^,]+)").match(text):
        return [withdrawn("called", found[2]) if found[1] else Fact("called", normal(_TAIL.split(found[2])[0]), True)]
    negative = pattern(r"(?:do not|never|stop|avoid|no more|no|you do not (?:need|have) to|no need to) ").match(text)
    rest = _TAIL.split(text[negative.end() :] if negative else text)[0]
    if not negative and (choice := _choice(rest)):
        return [choice]
    verb, _, thing = rest.partition(" ")
    if verb.lower() in ("use", "using") and not negative and (tool := _tool(thing, True)):
        return [tool]
    if negative and verb.endswith("ing") and normal(thing):
        return [withdrawn("instruction", thing)]
    return [withdrawn("instruction", rest) if negative else Fact("instruction", normal(rest))] if normal(rest) else []


def _choice(text: str) -> Fact | None:
    text = pattern(
        r",? (?:over|rather than|instead of|not) .*| to (?:an? |the )?(?:aisle|window|middle|tabs|spaces).*"
    ).sub("", text)
    for attribute, options in known.CHOICES:
        if found := options.search(text):
            if pattern(r"\b(?:and|or)\b").search(text):
                return None
            value = normal(found[1].lower().replace("-space", " space"))
            # "Aisle seats on long flights" says nothing against window seats on short ones.
            condition = pattern(
                r"\b(?:on|for|in|when|at|during) (?!(?:flights|planes|me|fly\w*|i fly|indent\w*|all|every\w*)\b)(.+)"
            ).search(text, found.end())
            name = f"preferred {attribute}" + (f" for {normal(condition[1])}" if condition else "")
            return Fact(name, known.SAME_CHOICE.get(value, value), single_valued=True)
    return None


def _tool(text: str, changed: bool) -> Fact | None:
    text = pattern(r",? (?:over|rather than|instead of|not|from) .*").sub("", text)
    words = content(text.lower().replace("vs code", "vscode"))
    raw = re.findall(r"\w+", text.lower().replace("vs code", "vscode"))
    tools = [word for word in raw if word in known.TOOLS]
    if len(tools) != 1 or tools[0] not in raw[:2] or (kind := known.TOOLS[tools[0]]) == "infrastructure":
        return None
    purpose = pattern(r"\b(?:for|at|on|in) (.+)").search(text)
    several = kind in ("database", "programming language", "cloud", "operating system", "web framework", "front end")
    if (
        purpose
        and several
        and not pattern(rf"(?:our |the |my )?(?:{kind}|db|storage|hosting|everything)").match(purpose[1])
    ):
        return Fact(f"{kind} for {normal(purpose[1])}", tools[0], changed)
    if version := next((word for word in words[1:2] if word[0].isdigit()), None):
        return Fact(f"{tools[0]} version", version, changed)
    return Fact(kind, tools[0], changed)


_MOVES = (
    "changed|moved|pushed(?: back)?|raised|increased|lowered|reduced|cut|bumped|extended|updated|rescheduled|postponed"
    "|dropped|went|gone|grew|grown|risen|rose|set|upped|shifted|switched|decreased|improved|renamed|upgraded"
)
_THING = r"(?P<whose>my|our|the) (?P<thing>[\w' -]{2,50}?)"
_SETTINGS = [
    pattern(
        rf"{_THING} (?:(?:has|have|is|was|got|been) )*(?P<move>{_MOVES})(?: up| down| back)?(?: from .{{1,30}}?)? to (?P<value>.+)"
    ),
    pattern(
        rf"(?:i|we|they) (?:have )?(?P<move>{_MOVES}) {_THING}(?: up| down| back)?(?: from .{{1,30}}?)? to (?P<value>.+)"
    ),
    pattern(rf"{_THING} (?P<verb>is|are|costs|starts|runs on|listens on|expires|ends) (?P<value>.+)"),
    pattern(
        r"(?:i|we) have (?P<whose>an?) (?P<thing>(?:\w+ ){0,2}(?:budget|deadline|limit|salary|goal)) of (?P<value>.+)"
    ),
]


def _setting(text: str, changed: bool) -> list[Fact]:
    """As in "my budget is $500" and "we pushed the launch to 5 May"."""
    found = next((found for form in _SETTINGS if (found := form.match(text))), None)
    if not found or pattern(r"\b(?:i|we|that|who|which|thing|part|best|worst|problem|issue)\b").search(found["thing"]):
        return []
    moved = "move" in found.groupdict()
    thing = [word for word in content(found["thing"]) if word not in ("new", "current", "updated")]
    thing = [{"favourite": "favorite", "colour": "color"}.get(word, word) for word in thing]
    value = _TAIL.split(found["value"])[0]
    if not thing or not normal(value) or len(value.split()) > 10:
        return []
    attribute = (
        " ".join(thing)
        .replace("email address", "email")
        .replace("phone number", "phone")
        .replace("time zone", "timezone")
    )
    if value.startswith("not "):
        return [withdrawn(attribute, value[4:])]
    amount = _AMOUNT.match(value) and not pattern(r"one of|\w+ of (?:the|my)\b").match(value)
    named = bool(re.match(r"(?:called |named )?(?:[A-Z]|\S*[\d@/_])", value))
    favorite = "favorite" in thing
    relative = pattern(KIN).fullmatch(thing[-1]) or (
        len(thing) > 1 and pattern(KIN).fullmatch(thing[0]) and found["thing"].split()[-1].istitle()
    )
    by_nature = favorite or (
        thing[-1] in known.ONE_AT_A_TIME
        and (named or bool(amount) or thing[-1] in ("name", "editor", "title", "role", "pronoun", "database", "branch"))
    )
    if (moved and relative) or not (amount or by_nature or (named and (moved or changed or not relative))):
        return []
    # Two projects may each have "the deadline", and a person two daughters or two bookings.
    several = pattern(
        r"\b(?:reservation|booking|order|ticket|flight|confirmation|son|daughter|sister|brother|friend|kid|dog|cat)\b"
    ).search(attribute)
    own = found["whose"].lower() != "the" or len(thing) > 1
    single = (
        moved
        or changed
        or (own and not several and (by_nature or bool(amount)) and found.groupdict().get("verb") != "are")
    )
    if found.groupdict().get("verb") in ("starts", "ends", "expires"):
        attribute += "" if found["verb"] == "starts" else f" {found['verb']}"
    return [Fact(attribute, normal(pattern(r"^(?:(?:on|at|in|called|named|due) )+").sub("", value)), bool(single))]


def _residence(said: _Said) -> list[Fact]:
    if place := said.name(
        r"(?:(?:(?:do |am )?not|used to) (?:live|living|based) in|(?:have )?moved (?:out of|away from)) "
    ):
        return [withdrawn("residence", place)]
    moved = said.name(r"(?:have )?(?:moved|relocated)(?: back| over| house)?(?: from [\w ,]{1,30}?)? to ")
    place = moved or said.name(
        r"(?:live|reside|am (?:living|based|located|settled)|have (?:been living|settled)|settled) in "
    )
    if (
        not place
        or place.lower() in known.TOOLS
        or said.match(r".*\b(?:team|department|plan|tier|repo|branch|when i was|as a (?:kid|child))\b")
    ):
        return []
    region = place.lower().split()[-1] in known.REGIONS
    return [Fact("residence", normal(place), not said.adds and (bool(moved) or said.changed or not region))]


def _work(said: _Said) -> list[Fact]:
    job = r"(?:an? |my )?(?:new )?(?:job|role|position)(?: as an? [\w ]{1,30}?)?"
    if firm := said.name(
        rf"(?:(?:(?:do |am )?not|used to|stopped) (?:work|working) (?:at|for)|am not (?:at|with)|(?:have )?(?:left|quit|lost) {job} at"
        r"|(?:have )?(?:resigned|retired|(?:got|was|been) (?:laid off|fired)) (?:from|by|at)) "
    ):
        return [withdrawn("employer", firm)]
    if said.match(
        r"(?:have )?(?:quit|left|lost) my job$|(?:am|have) (?:retired|unemployed)$|(?:got|was) (?:laid off|fired)$"
    ):
        return [withdrawn("employer")]
    if firm := said.name(
        rf"(?:(?:work|am working|am employed|(?:have )?started(?: working)?)(?: as an? [\w ]{{1,30}}?)?"
        rf"|(?:have )?(?:got|started|took|accepted|landed|have) {job}|(?:have )?(?:switched|changed) jobs(?: and work)?"
        rf"|am an? (?:[\w-]+ ){{0,2}}(?:{known.JOBS})) (?:at|for|by|with(?<=job with)|to(?<=jobs to)) "
    ):
        return [Fact("employer", normal(firm), not said.adds)]
    if firm := said.name(r"(?:have )?(?:left|quit) "):
        joined = said.name(r".*? (?:and joined|to join|for|and (?:work|started) at) ")
        if joined and firm.lower() not in known.TOOLS:
            return [Fact("employer", normal(joined), said.match(r".* for ") is None), withdrawn("employer", firm)]
        return [withdrawn("employer", firm), withdrawn("residence", firm)]
    if (firm := said.name(r"(?:have )?joined ")) and said.match(rf".* as an? (?:[\w-]+ ){{0,2}}(?:{known.JOBS})\b"):
        return [Fact("employer", normal(firm), not said.adds)]
    if found := said.match(
        rf"(?:am(?P<no> not)?|(?:work|am working) as|(?P<new>became|(?:got|was|have been) promoted to))(?: an?| the)? (?P<job>(?:[\w-]+ ){{0,2}}(?:{known.JOBS}))$"
    ):
        return [
            Fact(
                "occupation",
                normal(found["job"]),
                not found["no"] and (said.changed or bool(found["new"])),
                bool(found["no"]),
            )
        ]
    return []


def _person(said: _Said) -> list[Fact]:
    if found := said.match(r"(?:am|(?:have )?turned) (\d{1,3})(?: years? old\b.*)?$"):
        return [Fact("age", found[1], True)]
    if name := said.name(r"(?:go by|prefer to be called|prefer being called|like to be called) "):
        return [Fact("called", normal(name), True)]
    if found := said.match(r"(?:am (not )?allergic to|(do not )?have an? (?:\w+ )?allergy to) (.+)"):
        return [Fact("allergy", normal(found[3]), retracts=bool(found[1] or found[2]))]
    if found := said.match(
        r"(?:(do not have|outgrew|have outgrown)|have) (?:an?|my) (?:severe |mild |serious )?([\w ]+) allergy"
    ):
        return [Fact("allergy", normal(found[2]), retracts=bool(found[1]))]
    diets = "vegan|vegetarian|pescatarian"
    if found := said.match(
        rf"(?:(am not|stopped being|used to be)|am|(?:have )?(?:went|gone|become|became)) (?:an? )?({diets})$"
    ):
        return [Fact("diet", found[2].lower(), not found[1], bool(found[1]))]
    if found := said.match(r"(?:am|(?:have )?got) (married|single|divorced|engaged|widowed)$"):
        return [Fact("marital status", found[1].lower(), True)]
    if found := said.match(r"am (?:on|in) (?:the )?([\w+/ -]{1,30}) (plan|tier|team|time ?zone)$"):
        return [Fact(found[2].replace(" ", ""), normal(found[1]), found[2] != "team" or said.changed)]
    if found := said.match(
        r"(?:have )?(?:upgraded|downgraded|switched|moved)(?: from .{1,30})? to (?:the )?([\w -]{1,30}) (plan|tier|team)$"
    ):
        return [Fact(found[2], normal(found[1]), True)]
    if found := said.match(rf"(weigh|earn|make|pay) ([$€£]?{NUMBER}.*)"):
        verb = found[1].replace("make", "earn")
        return [Fact(third_person(verb), normal(found[2]), verb == "weigh" or said.changed)]
    if found := said.match(
        r"am (not )?(?!\w+ing\b|sure|so\b|an? (?:big |huge )?fan|into)((?:an? )?[\w-]+(?: [\w-]+)?)$"
    ):
        return (
            [Fact("is", normal(found[2]), retracts=bool(found[1]))]
            if said.changed or not said.match(r"am (?:not )?\w+$")
            else []
        )
    return []


def _count(said: _Said) -> list[Fact]:
    found = said.match(rf"(?:have got|have|own|manage|am (?:up|down) to) (?:a total of |about )?({NUMBER}) ([a-z].*)")
    if not found or pattern(r"(?:more|other|new|of|questions?|things?|(?:minute|hour|day|week)s?)\b").match(found[2]):
        return []
    thing = (
        pattern(r",| (?:named|called|and|in total)\b")
        .split(found[2])[0]
        .replace("children", "kids")
        .replace("child", "kid")
    )
    return [Fact(f"number of {normal(thing)}", normal(found[1]), not said.adds)]


def _attitude(said: _Said) -> list[Fact]:
    likes = r"(?:like|love|enjoy|adore|prefer|want(?=.*seat)|am (?:an? (?:big |huge )?fan of|into|fond of|keen on))"
    against = said.match(
        rf"(?:(?:do )?not {likes}|am not (?:an? (?:big |huge )?fan of|into|fond of|keen on)|used to {likes}|hate|dislike"
        r"|detest|can not stand|(?:have )?(?:gone|went) off|stopped (?:liking|enjoying)) (.+)"
    )
    found = against or said.match(rf"(?:{likes}|would (?:rather|prefer)(?: have)?) (.+)")
    if not found or _PRONOUN.match(found[1]) or not normal(found[1]):
        return []
    choice = _choice(found[1])
    if against:
        return [withdrawn("likes", found[1]), *([withdrawn(choice.attribute, choice.value)] if choice else [])]
    if choice:
        return [choice]
    if "prefer" in said.text and (tool := _tool(found[1], said.changed)):
        return [tool]
    liked, *rival = pattern(r" (?:over|rather than|instead of|to(?= \w+$)) ").split(found[1], maxsplit=1)
    if rival and said.changed and normal(rival[0]) and not set(content(rival[0])) <= set(content(liked)):
        return [Fact("likes", normal(liked)), withdrawn("likes", rival[0])]
    return [Fact("likes", normal(found[1]))]


def _switch(said: _Said) -> list[Fact]:
    verbs = r"(?:have )?(?:switched|moved|migrated|changed|upgraded)(?: over)?"
    found = (
        said.match(rf"{verbs}(?: [\w ]{{1,30}}?)? from (?P<old>.+?) to (?P<new>.+)")
        or said.match(rf"{verbs} to (?P<new>.+?)(?: from (?P<old>.+))?$")
        or said.match(r"(?:have )?(?:replaced|swapped|traded|ditched|dropped) (?P<old>.+?) (?:with|for) (?P<new>.+)")
        or said.match(r"(?:use|am using) (?P<new>.+?) instead of (?P<old>.+)")
    )
    if not found or not normal(found["new"]) or _PRONOUN.match(found["new"]):
        return []
    new = _tool(found["new"], True) or _choice(found["new"])
    if not new and not found["old"]:
        return []
    return [new or Fact("uses", normal(found["new"])), *_given_up(found["old"] or "")]


def _given_up(thing: str) -> list[Fact]:
    if not normal(thing) or _PRONOUN.match(thing):
        return []
    option = _tool(thing, False) or _choice(thing)
    return [withdrawn(option.attribute, option.value)] if option else [withdrawn(habit, thing) for habit in _HABITS]


def _habit(said: _Said) -> list[Fact]:
    ended = said.match(r"(?:(?:do |am )?not|never|used to|(?:have )?(?:stopped|quit|gave up|given up)) (\w+) ?(.*)")
    found = ended or said.match(r"(?:am |(?:have )?started |have been )?(\w+) ?(.*)")
    if not found or _PRONOUN.match(found[2]):
        return []
    verb, thing = _VERBS.get(found[1].lower()), found[2].removeprefix("got ")
    if found[1] == "have" and pattern(
        r"(?:an?|no) (?!(?:\w+ )?(?:question|problem|issue|feeling|idea))" if not ended else "."
    ).match(thing):
        verb = "own"
    if verb is None or (verb == "go" and found[1] == "going" and not ended):
        gone = said.match(
            r"(?:have )?(?:sold|gave up|given up|quit|cut out|got rid of|gave away|cancell?ed|dropped|ditched|(?:am|went) off) (.+)"
        )
        return _given_up(pattern(r"^(?:my|our|the) (?:old )?").sub("", gone[1])) if gone else []
    if verb in ("use", "deploy") and (option := _tool(thing, said.changed and not said.adds) or _choice(thing)):
        return [withdrawn(option.attribute, option.value) if ended else option]
    attribute = "has" if verb == "own" else third_person(verb)
    if ended or thing.startswith("no "):
        bare = verb in ("smoke", "drive", "run", "swim", "cycle", "paint", "teach", "volunteer")
        return [withdrawn(attribute, thing.removeprefix("no "))] if normal(thing) or bare else []
    if verb == "drive" and thing.startswith(("a ", "an ")):
        return [Fact(attribute, normal(thing), said.changed and not said.adds)]
    # "I run 5 km a day" and "I run 8 km a day" differ only in their number.
    if numbers := [word for word in content(thing) if word.lstrip("$€£")[:1].isdigit()]:
        frame = " ".join(word for word in content(thing) if word not in numbers)
        if said.changed or frame:
            return [Fact(f"{attribute} {frame}".strip(), " ".join(numbers), said.changed)]
    return [Fact(attribute, normal(thing) or "yes")]


_RULES: list[Callable[[_Said], list[Fact]]] = [_residence, _work, _count, _attitude, _person, _switch, _habit]
