"""Attributes of what someone likes, uses and tells an agent to do."""

import re

from lorelog_common.language import known
from lorelog_common.language.facts import Fact, figures_and_frame, normal, withdrawn
from lorelog_common.language.mood import plain_command
from lorelog_common.language.said import PRONOUN, Said, head
from lorelog_common.language.words import content, pattern

_REJECTED = pattern(
    r",? (?:over|rather than|instead of|not|from) .*| to (?:an? |the )?(?:aisle|window|middle|tabs|spaces).*"
)
_CONDITION = pattern(
    r"\b(?:on|for|in|when|at|during) (?!(?:flights|planes|me|fly\w*|i fly|indent\w*|all|every\w*)\b)(.+)"
)
_SEVERAL_AT_ONCE = (
    *("database", "programming language", "cloud", "operating system", "web framework", "front end"),
    *("editor", "browser", "phone"),
)
_FAN = r"am(?: not)? (?:an? (?:big |huge )?fan of|into|fond of|keen on)"
_LIKE = r"(?:like|love|enjoy|adore|prefer|want(?=.*(?:seat|answers|replies|class$)))"
_WAYS_OF_HAVING = (
    *("drinks", "eats", "plays", "uses", "takes", "has"),
    *("drives", "rides", "goes", "attends", "follows", "learns"),
)
_WHEN_OR_PRICE = pattern(
    r" (?:(?:in|over) the (?:spring|summer|autumn|fall|winter|weekend|holidays)|a (?:while|bit) (?:ago|back)"
    r"|the other day|for [$€£]\S+)$"
)
_LIKELIEST = {
    "drinks": pattern(r"\b(?:coffee|tea|alcohol|wine|beer|soda|caffeine|milk)\b"),
    "eats": pattern(r"\b(?:meat|fish|sugar|dairy|gluten|bread|chocolate|sweets|carbs)\b"),
    "plays": pattern(r"\b(?:\w+ball|soccer|tennis|(?-i:golf)|chess|piano|guitar|violin)\b"),
}


def choice(text: str) -> Fact | None:
    """The option that these words pick, where picking one gives up the others."""
    text = _REJECTED.sub("", text)
    for attribute, options in known.CHOICES:
        if found := options.search(text):
            if pattern(r"\b(?:and|or)\b").search(text) and attribute != "reply length":
                return None
            value = normal(found[1].lower().replace("-space", " space"))
            # "Aisle seats on long flights" says nothing against window seats on short ones.
            condition = _CONDITION.search(text, found.end())
            name = f"preferred {attribute}" + (f" for {normal(condition[1])}" if condition else "")
            return Fact(name, known.SAME_CHOICE.get(value, value), single_valued=True)
    return None


def tool(text: str, changed: bool) -> Fact | None:
    """The tool that these words name, under its kind. People use several of a kind, so only a change replaces one."""
    text = _REJECTED.sub("", text).lower().replace("postgresql", "postgres")
    text = re.sub(r"\b(vs|github|gitlab) (code|actions|ci)\b", r"\1\2", text)
    words = re.findall(r"\w+(?:\.\d+)*", text)
    tools = [word for word in words if word in known.TOOLS]
    if len(tools) != 1 or tools[0] not in words[:2]:
        return None
    name, kind = tools[0], known.TOOLS[tools[0]]
    if version := re.search(rf"{name} v?(\d[\d.]*)", text):
        return Fact(f"{name} version", version[1], changed)
    if kind == "infrastructure":
        return None
    purpose = re.search(r"\b(?:for|at|on|in) (?:our |the |my )?(.+)", text)
    if purpose and kind in _SEVERAL_AT_ONCE and not re.match(rf"{kind}|db|storage|hosting|everything", purpose[1]):
        return Fact(f"{kind} for {normal(purpose[1])}", name, changed)
    return Fact(kind, name, changed)


def instruction(said: Said) -> list[Fact]:
    text = pattern(
        r"^(?:(?:can|could|would) you |please |do (?!not)|you (?:can|may|should) |i (?:want|would like) you to )+"
    ).sub("", said.text)
    if found := pattern(r"(do not |never |stop )?(?:call|calling|address|refer to) me (?:as )?([^,]+)").match(text):
        return [withdrawn("called", found[2]) if found[1] else Fact("called", normal(head(found[2])), True)]
    if found := pattern(r"(.+) are (?:fine|ok|okay|allowed)$|it is (?:fine|ok|okay) to use (.+)").match(text):
        return [Fact("instruction", normal(found[1] or found[2]))]
    denial = pattern(
        r"(?:do not(?: ever)?|never|stop|quit|avoid|skip|drop|omit|leave out|no need to|no more|no|you (?:do )?not "
        r"(?:need|have) to) "
    ).match(text)
    rest = head(text[denial.end() :] if denial else text)
    verb, _, thing = rest.partition(" ")
    option = choice(rest) or (tool(thing, True) if verb.lower() in ("use", "using") else None)
    if not option and (way := pattern(r"write (?:\w+ )?tests (?:in|with|using) (.+)").match(rest)):
        option = tool(way[1], said.changed)
    if option:
        return [withdrawn(option.attribute, option.value) if denial else option]
    # "Stop adding emojis" and "use emojis" are about the same thing.
    topic = normal(thing if pattern(r"(?:us(?:e|ing)|add(?:ing)?|includ(?:e|ing)|put(?:ting)?)$").match(verb) else rest)
    if denial and (command := plain_command(verb.lower())) and topic == normal(rest):
        topic = normal(f"{command} {thing}")
    figures, frame = figures_and_frame(topic)
    # "Wrap lines at 100" replaces what differed from it only in its figure.
    if (
        said.changed
        and not denial
        and not said.adds
        and len(figures.split()) == 1
        and " " in frame
        and not figures.isalpha()
    ):
        return [Fact("instruction", topic), withdrawn("instruction", frame)]
    return [Fact("instruction", topic, retracts=bool(denial))] if topic else []


def attitude(said: Said) -> list[Fact]:
    against = said.match(
        rf"(?:(?:(?:do )?not|used to) {_LIKE}|(?=am not){_FAN}|hate|dislike|detest"
        r"|can not (?:stand|handle|bear|tolerate)|(?:have )?(?:gone|went) off|stopped (?:liking|enjoying)) (.+)"
    )
    found = against or said.match(rf"(?:{_LIKE}|{_FAN}|would (?:rather|prefer)(?: have)?) (.+)")
    if not found or PRONOUN.match(found[1]) or not normal(found[1]):
        return []
    option = choice(found[1])
    if against:
        return [withdrawn("likes", found[1]), *([withdrawn(option.attribute, option.value)] if option else [])]
    if option := option or (tool(found[1], said.changed) if "prefer" in said.text else None):
        return [option]
    liked, *rival = pattern(r" (?:over|rather than|instead of|to(?= \w+$)) ").split(found[1], maxsplit=1)
    if rival and said.changed and not set(content(rival[0])) <= set(content(liked)):
        return [Fact("likes", normal(liked)), withdrawn("likes", rival[0])]
    words = set(content(found[1])) if said.changed and not said.adds and "prefer" in said.text else set()
    rivals = sorted(rival for rivals in known.RIVALS if rivals & words for rival in rivals - words)
    return [Fact("likes", normal(found[1])), *(withdrawn("likes", rival) for rival in rivals)]


def switch(said: Said) -> list[Fact]:
    verbs = r"(?:have )?(?:switched|moved|migrated|changed|upgraded|downgraded)(?: over| back)?"
    found = (
        said.match(rf"{verbs}(?: [\w ]{{1,30}}?)? from (?P<old>.+?) to (?P<new>.+)")
        or said.match(rf"{verbs}(?: (?:the|our|my) \w+| everything)? to (?:using )?(?P<new>.+?)(?: from (?P<old>.+))?$")
        or said.match(
            r"(?:have )?(?:replaced|swapped|traded(?: in)?|ditched|dropped) (?P<old>.+?) (?:with|for|in favou?r of) "
            r"(?P<new>.+)"
        )
        or said.match(r"(?:use|am using|drink|drive|take) (?P<new>.+?) instead of (?P<old>.+)")
    )
    if not found or not normal(found["new"]) or PRONOUN.match(found["new"]):
        return []
    new = tool(found["new"], True) or choice(found["new"])
    if not new and not found["old"]:
        return []
    owned = pattern(r"an? ").match(found["new"])
    return [new or Fact("has" if owned else "uses", normal(found["new"])), *given_up(found["old"] or "")]


def given_up(thing: str) -> list[Fact]:
    """Retracts each way in which someone may have said that they had it."""
    thing = _WHEN_OR_PRICE.sub("", thing)
    if not normal(thing) or PRONOUN.match(thing):
        return []
    if option := tool(thing, False) or choice(thing):
        ways = (withdrawn(way, option.value) for way in (option.attribute, "hosts", "deploys"))
        return [*ways, withdrawn("has", f"{option.value} subscription")]
    # The first is the one that is shown, and that taking the thing up again supersedes.
    likeliest = next((way for way, things in _LIKELIEST.items() if things.search(thing)), "has")
    return [withdrawn(way, thing) for way in sorted(_WAYS_OF_HAVING, key=lambda way: way != likeliest)]
