"""Tells one task in a few sentences: its goal, decisions, actions, errors and outcome."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from lorelog.times import moment_us
from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, Claim
from lorelog_common.language.mood import Mood, mood
from lorelog_common.language.person import display_name
from lorelog_compactor.checks import source
from lorelog_compactor.prose import sentences, shorten
from lorelog_compactor.tasks.segments import Task, is_request, substance
from lorelog_compactor.tasks.skills import commands
from lorelog_compactor.terms import terms, words
from lorelog_compactor.tool_use import Use, gives_up, name_words
from lorelog_compactor.transcript import Entry

_READ_CHARS = 4000
_OPENING = re.compile(
    r"^(?:(?:hi|hello|hey|there|ok|okay|oh|so|well|yes|sure|great|perfect|excellent|alright|thanks|thank you|actually"
    r"|also|and|but|fine|unfortunately|however|please(?=,))\b[,!. ]+)+|^\W*(?<![\"'`<@.$/])",
    re.IGNORECASE,
)
_DECISION = re.compile(
    r"\b(?:go with|let['’]s (?:do|use|keep|stick|make)|i['’]ll (?:take|keep|stick|use)|instead|decided|rather"
    r"|i (?:choose|pick)|(?:don['’]t|do not) want)\b",
    re.IGNORECASE,
)
_SUCCESS = re.compile(r"\bsuccessfully\b", re.IGNORECASE)
_REFUSAL = re.compile(r"\b(?:cannot|can['’]t|couldn['’]t|unable|not (?:possible|eligible|allowed|able))\b", re.I)
_RESULT = re.compile(
    r"\b(?:(?:has|have) been|(?:is|are) (?:now|all|complete|done|confirmed)|i(?:['’]ve| have) (?!retrieved)\w+"
    rf"|there (?:is|are) no)\b|{_REFUSAL.pattern}",
    re.IGNORECASE,
)
_STATEMENT = re.compile(r"^(?!.*\bwill\b|\d|It seems).*[.!。]$")
_LEAD_IN = re.compile(r",?(?: with the following \w+| as follows)?:$")
_CHATTER = re.compile(
    r"^(?:if you|let me|i['’]ll|i will|here(?:['’]s| is| are)|now |please|thank|you['’]re welcome|have a|safe "
    r"|i(?:['’]m| am) (?:sorry|glad|here)|i (?:understand|apologi|appreciate|hope))"
    r"|let me know|feel free|i recommend|\?$",
    re.IGNORECASE,
)
_DIGIT_OR_NAME = re.compile(r"(?<= )[A-Z][\w-]+|\b\w*\d\w*")
_ERROR_LABEL = re.compile(r"</?\w+>|^\W*error\W+", re.IGNORECASE)
_PHRASE_WORDS = 6

Phrases = set[tuple[str, ...]]


def phrases(text: str) -> Phrases:
    """Runs of words long enough to show that one text was copied from another."""
    said = words(text)
    return set(zip(*(said[start:] for start in range(_PHRASE_WORDS)), strict=False))


def episode(task: Task, first: int, prompt: Phrases, *, user: str, agent: str) -> Claim | None:
    """`prompt` holds the system prompt's phrases, which an episode never repeats."""
    uses = [use for use in task.uses if use.answered and use.answered.seq >= first and use.kind not in ("aside", "sum")]
    if not uses:
        return None
    said = [(entry, line) for entry in task.entries if entry.role == "person" for line in _lines(entry, prompt)]
    actions = _actions(uses, user, prompt)
    reply, outcome = _outcome(task, uses, prompt)
    asker, goal = _goal(said, uses, outcome)
    error = _error([use for use in uses if use.kind == "action" or actions or outcome], prompt)
    if not ((goal and (actions or outcome or error)) or (actions and outcome)):
        return None
    if not (actions or error) and len({entry.seq for entry, _ in said}) > 2 and not _answers(outcome, goal):
        return None  # After a long talk that changed nothing, the last report may be about anything.
    decision = next((line for _, line in reversed(said) if _is_decision(line) and line[:60] not in goal), "")
    subject = (asker and asker.speaker) or user
    name = display_name(asker.speaker if asker else "", user)
    parts = (
        f'{name} asked: "{goal}"' if goal else f"the agent worked for {name}.",
        decision and f'Decided: "{shorten(decision, 120)}"',
        error,
        actions and f"Done: {actions}.",
        outcome and f'{"Outcome" if actions else "Answer"}: "{outcome}"',
    )
    story = " ".join(filter(None, parts))
    # A rollback hides the end of a session, so only the last event used is sure to go when any of them does.
    last = max(
        uses[-1].asked, reply or uses[-1].asked, *(e for e, line in said if line == decision), key=lambda e: e.seq
    )
    return Claim(
        type=MEMORY_TYPE_EPISODIC,
        text=f"On {last.said_at.date()}, {story}",
        subject=subject,
        attribute="task",
        value=hashlib.sha256(story.encode()).hexdigest()[:16],
        entities=_entities(uses, user),
        source=source(last, _quote(last, outcome if last is reply else decision), agent),
        happened_from_us=moment_us(min(uses[0].asked.said_at, last.said_at)),
        happened_until_us=moment_us(last.said_at) + 1,
        salience=0.6 if actions else 0.4,
    )


def _lines(entry: Entry, prompt: Phrases) -> Iterator[str]:
    for sentence in sentences(entry.text[:_READ_CHARS]):
        if (line := _OPENING.sub("", sentence)) and not phrases(line) & prompt:
            yield line


def _detail(line: str) -> int:
    return min(len(substance(line)), 8) + 2 * len(_DIGIT_OR_NAME.findall(line))


def _goal(said: Sequence[tuple[Entry, str]], uses: Sequence[Use], outcome: str) -> tuple[Entry | None, str]:
    """The first request. If it is vague, or not what was then done, a later one is added."""
    lines = [(entry, line) for entry, line in said if entry.seq < uses[-1].asked.seq and substance(line)]
    if not lines:
        return None, ""
    asker = lines[0][0]
    opening = [line for entry, line in lines if entry is asker]
    goal = next(filter(is_request, opening), None) or max(opening[:3], key=_detail)
    tools = [name_words(use.call.name) for use in uses if use.kind == "action" and not gives_up(use)]
    done = substance(f"{outcome} {' '.join(word for tool in tools for word in tool)}")
    verbs = terms(" ".join(tool[0] for tool in tools if tool))

    def fit(line: str) -> int:
        return len(substance(line) & done) + len(terms(line) & verbs)

    others = [line for _, line in lines if line != goal and _detail(line) >= 4]
    others = [line for line in others if is_request(line) or terms(line) & verbs]
    best = max(others, key=fit, default="")
    if best and (_detail(goal) < 6 or fit(best) >= fit(goal) + 2):
        vague = _detail(goal) <= 4 and not _DIGIT_OR_NAME.search(goal)
        goal = best if vague else f"{shorten(goal, 110)} … {best}"
    return asker, shorten(goal, 240)


def _answers(outcome: str, goal: str) -> bool:
    return bool(_REFUSAL.search(outcome)) or len(substance(outcome) & substance(goal)) >= 3


def _is_decision(line: str) -> bool:
    return bool(_DECISION.search(line)) and not line.endswith("?") and len(substance(line)) >= 2


def _actions(uses: Sequence[Use], user: str, prompt: Phrases) -> str:
    done = [use for use in uses if use.worked]
    targets: dict[str, list[str]] = {}
    for use in done:
        if use.kind == "action":
            values = _target(use, user) or _remark(use, prompt)
            earlier = targets.setdefault(use.call.name, [])
            earlier += values[:1] if earlier else values
    files = [re.split(r"[/\\]", use.path)[-1] for use in done if use.kind == "edit"]
    ran = [command for use in done for command in commands(use)]
    told = [f"{tool} ({_some(values)})" if values else tool for tool, values in list(targets.items())[:5]]
    told += [f"{verb} {_some(names)}" for verb, names in (("edited", files), ("ran", ran)) if names]
    return "; ".join(told)


def _target(use: Use, user: str) -> list[str]:
    """The first few short arguments, which as a rule say what was acted on."""
    short = [value for value in use.call.fields.values() if 1 < len(value) <= 24 and value not in ("true", "false")]
    return [value for value in short if value != user][:3]


def _remark(use: Use, prompt: Phrases) -> list[str]:
    """The start of a call's prose, such as the summary with which it hands a case on."""
    text = " ".join(max(use.call.fields.values(), key=len, default="").split())
    return [f'"{remark}"'] if " " in text and not phrases(remark := shorten(text, 150)) & prompt else []


def _entities(uses: Sequence[Use], user: str) -> list[str]:
    names = (value for use in uses if use.kind == "action" and use.worked for value in _target(use, user))
    return list(dict.fromkeys(name for name in names if len(name) > 2 and not name.islower() and name[0].isalpha()))[:8]


def _some(names: Sequence[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def _error(uses: Sequence[Use], prompt: Phrases) -> str:
    """The last failure that mattered: of an action or a command, or of a tool that never worked."""
    last_worked = {use.call.name: use.asked.seq for use in uses if use.worked}
    for use in reversed(uses):
        tool = next(iter(commands(use)), use.call.name)
        if use.result and use.failed and (use.kind == "action" or tool not in last_worked):
            lines = sentences(_ERROR_LABEL.sub("", use.result.text)) or [""]
            why = lines[-1] if lines[0].startswith("Traceback") else lines[0]
            quoted = f' ("{shorten(why, 90)}")' if why and not phrases(why) & prompt else ""
            return f"{tool} failed{' at first' if last_worked.get(tool, 0) > use.asked.seq else ''}{quoted}."
    return ""


def _outcome(task: Task, uses: Sequence[Use], prompt: Phrases) -> tuple[Entry | None, str]:
    """What the assistant reported after the last call, or failing that the last time that it reported anything."""
    replies = [e for e in task.entries if e.role == "assistant" and e.seq > uses[0].asked.seq and not e.calls]
    after = [reply for reply in replies if reply.seq > uses[-1].asked.seq]
    before = [reply for reply in reversed(replies) if reply.seq < uses[-1].asked.seq]
    tries = (
        (_SUCCESS, after[:3]),
        (_RESULT, after[:3]),
        (_STATEMENT, after[:1]),
        (_SUCCESS, before),
        (_RESULT, before),
    )
    for wanted, candidates in tries:
        for reply in candidates[:3]:
            for line in _lines(reply, prompt):
                if wanted.search(line) and _informs(line):
                    return reply, shorten(_LEAD_IN.sub(".", line), 200)
    return None, ""


def _informs(line: str) -> bool:
    return (
        len(substance(line)) >= 2
        and not _CHATTER.search(line)
        and line[-1] in ".!:。"
        and mood(line[:400]) is not Mood.REQUEST
    )


def _quote(entry: Entry, told: str) -> str:
    """The longest stretch of what the episode took from this event that stands there word for word."""
    if entry.calls:
        return entry.calls[-1].name
    if entry.holds(told):
        return told
    matches = (
        SequenceMatcher(None, text[:_READ_CHARS], told, autojunk=False).find_longest_match() for text in entry.passages
    )
    longest = max(matches, key=lambda match: match.size)
    return told[longest.b : longest.b + longest.size].strip()
