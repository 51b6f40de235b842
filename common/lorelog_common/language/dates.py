"""Resolves relative dates against when and where they were said."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from lorelog_common.language.words import NUMBERS, is_past, pattern, straight

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_ONLY_MONTHS = "|".join(name for name in MONTHS if name not in ("March", "May"))
_MONTH = f"(?:{_ONLY_MONTHS}|(?-i:March|Sept|{'|'.join(name[:3] for name in MONTHS)}))"
_WEEKDAY = "|".join(WEEKDAYS) + "|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)"
_COUNTS = NUMBERS | {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 4}
_COUNT = r"\d{1,3}|" + "|".join(sorted(_COUNTS, key=len, reverse=True))
_DAYS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    **dict.fromkeys(("yesterday", "last night", "gestern", "ayer", "ontem", "ieri", "gisteren", "вчера"), -1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("heute", "hoy", "hoje", "oggi", "aujourd'hui", "vandaag", "сегодня"), 0),
    **dict.fromkeys(("tomorrow", "demain", "domani", "amanhã", "завтра"), 1),
}
_UNSPACED_DAYS = {
    "一昨日": -2,
    "昨日": -1,
    "昨天": -1,
    "어제": -1,
    "今日": 0,
    "今天": 0,
    "明日": 1,
    "明天": 1,
    "내일": 1,
}
_STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_STEP = "this past|this coming|last|this|next"
_FUTURE = pattern(
    r"\b(?:will|going to|gonna|plan\w*|due|deadline|upcoming|until|by|(?:moved|pushed|\w+ed) to)\b|'ll\b"
    r"|(?:'m|\bam|'re|\bare) (?:starting|flying|leaving|moving|meeting|visiting|getting)\b"
)
_PLAIN_ADVERB = pattern(r"(?<!\w)(?:since|until|till|by|from|for|of|before|after|than|to|is|was|due|starting) $")


@dataclass(frozen=True)
class Dated:
    """Text with its dates written in, and the first period that it names: its first moment and the first after."""

    text: str
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class _Period:
    first: date
    after: date
    label: str
    """Empty when the words already say it in full."""


def _day(day: date) -> _Period:
    return _Period(day, day + timedelta(1), day.isoformat())


def _shifted(today: date, unit: str, steps: int) -> _Period:
    monday = today - timedelta(today.weekday())
    if unit == "day":
        return _day(today + timedelta(steps))
    if unit == "week":
        first = monday + timedelta(weeks=steps)
        return _Period(first, first + timedelta(7), f"week of {first}")
    if unit == "weekend":
        first = monday + timedelta(5, weeks=steps)
        return _Period(first, first + timedelta(2), str(first))
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + steps, 12)
        first = date(year, month + 1, 1)
        return _Period(first, (first + timedelta(31)).replace(day=1), f"{MONTHS[month]} {year}")
    return _Period(date(today.year + steps, 1, 1), date(today.year + steps + 1, 1, 1), str(today.year + steps))


def _index(names: tuple[str, ...], name: str) -> int:
    return [full[:3] for full in names].index(name[:3].title())


def _named_day(found: re.Match[str], today: date, _: int) -> _Period:
    return _day(today + timedelta((_DAYS | _UNSPACED_DAYS)[found[0].lower()]))


def _counted(found: re.Match[str], today: date, tense: int) -> _Period | None:
    ahead = found[0].lower().startswith("in ")
    if ahead and tense < 0:  # "I read it in two days" is a duration.
        return None
    count = int(_COUNTS.get(found[1].lower(), found[1]))
    steps, unit = count if ahead or found[0].endswith("now") else -count, found[2].lower()
    if unit == "week":
        day = today + timedelta(weeks=steps)
        return _Period(day - timedelta(3), day + timedelta(4), f"about {day}")
    period = _shifted(today, unit, steps)
    vague = "few" in found[1] or "several" in found[1]
    return _Period(period.first, period.after, f"about {period.label}") if vague else period


def _stepped(found: re.Match[str], today: date, _: int) -> _Period:
    return _shifted(today, found[2].lower(), _STEPS[found[1].lower()])


def _distance(ahead: int, cycle: int, word: str, tense: int) -> int:
    """How far off a named weekday or month is, given how far ahead its next turn lies."""
    step = _STEPS.get(word.lower(), 0)
    if step:
        return (ahead or cycle) if step > 0 else ahead - cycle
    return ahead - cycle if tense < 0 and (ahead or (cycle == 7 and word.lower() == "on")) else ahead


def _weekday(found: re.Match[str], today: date, tense: int) -> _Period | None:
    if pattern(r"\b(?:every|each|always|usually|never|weekly)\b").search(found.string):
        return None
    ahead = (_index(WEEKDAYS, found[2]) - today.weekday()) % 7
    return _day(today + timedelta(_distance(ahead, 7, found[1], tense)))


def _month(found: re.Match[str], today: date, tense: int) -> _Period | None:
    if not tense and found[1].lower() not in _STEPS:
        return None
    ahead = (_index(MONTHS, found[2]) + 1 - today.month) % 12
    period = _shifted(today, "month", _distance(ahead, 12, found[1], tense))
    return _Period(period.first, period.after, str(period.first.year))


def _calendar(found: re.Match[str], today: date, tense: int) -> _Period | None:
    month, day = _index(MONTHS, found["month"]) + 1, int(found["day"])
    if found["year"]:
        return _unlabelled(_day(date(int(found["year"]), month, day)))
    if pattern(r"\b(?:birthday|anniversary|born|every|each)\b").search(found.string):
        return None
    # The nearest such day, leaning the way that the tense points.
    days = [date(today.year + step, month, 1) + timedelta(day - 1) for step in (-1, 0, 1)]
    nearest = min(days, key=lambda other: abs((other - today).days - 120 * tense))
    return _unlabelled(_day(nearest)) if nearest.month == month else None


def _unlabelled(period: _Period) -> _Period:
    return _Period(period.first, period.after, "")


def _iso(found: re.Match[str], _today: date, _: int) -> _Period:
    return _unlabelled(_day(date.fromisoformat(found[0])))


def _month_or_year(found: re.Match[str], _today: date, _: int) -> _Period:
    first = date(int(found[2]), _index(MONTHS, found[1]) + 1 if found[1] else 1, 1)
    return _unlabelled(_shifted(first, "month" if found[1] else "year", 0))


_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d))?\b"
_RULES: list[tuple[re.Pattern[str], Callable[[re.Match[str], date, int], _Period | None]]] = [
    (pattern(r"\b\d{4}-\d\d-\d\d\b"), _iso),
    (pattern(rf"\b(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?{_YEAR}"), _calendar),
    (pattern(rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH}){_YEAR}"), _calendar),
    (pattern(rf"\b(?:({_MONTH}),?|in|since) ((?:19|20)\d\d)\b"), _month_or_year),
    (pattern(rf"\b(?:{'|'.join(_DAYS)})\b|{'|'.join(_UNSPACED_DAYS)}"), _named_day),
    (pattern(rf"\b({_COUNT}) (day|weekend|week|month|year)s? (?:ago|back|from now)\b"), _counted),
    (pattern(rf"\bin ({_COUNT}) (day|week|month|year)s?\b"), _counted),
    (pattern(rf"(?<!the )(?<!my )\b({_STEP}) (weekend|week|month|year)\b"), _stepped),
    (pattern(rf"(?<!the )\b({_STEP}|on|by|until) ({_WEEKDAY})\b"), _weekday),
    (pattern(rf"\b({_STEP}|in|since) ({_MONTH})\b"), _month),
]


def resolve(text: str, said: datetime) -> Dated:
    """Writes the date beside each relative one. `said` is aware, and in the speaker's own zone."""
    plain = straight(text)
    found: dict[int, tuple[int, _Period]] = {}
    taken = bytearray(len(text))
    for phrase, rule in _RULES:
        for match in phrase.finditer(plain):
            start, end = match.span()
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                if period := _period(phrase, rule, plain, start, said.date()):
                    found[start] = end, period
    pieces, done = [], 0
    for start, (end, period) in sorted(found.items()):
        pieces += [text[done:start], _written(text, start, end, period.label)]
        done = end
    if not found:
        return Dated(text)
    first = found[min(found)][1]
    opens, closes = (datetime.combine(day, time(), said.tzinfo) for day in (first.first, first.after))
    return Dated("".join([*pieces, text[done:]]), opens, closes)


def undated(text: str) -> str:
    """Without the phrases that say when."""
    for phrase, _ in _RULES:
        text = phrase.sub("\0", text)
    return " ".join(pattern(r"(?:\b(?:on|in|since|as of|back|earlier|starting) )*\0").sub("", text).split())


def _period(
    phrase: re.Pattern[str], rule: Callable[[re.Match[str], date, int], _Period | None], text: str, at: int, today: date
) -> _Period | None:
    """Applies a rule to the sentence around a phrase, whose tense says which way to look."""
    opens = max(0, at - 200, *(text.rfind(stop, max(0, at - 200), at) + 2 for stop in (". ", "! ", "? ")))
    opens = 0 if opens == 1 else opens
    sentence = text[opens:at] + re.split(r"[.!?] (?=\D)", text[at : at + 200], maxsplit=1)[0]
    match = phrase.match(sentence, at - opens)
    past = any(is_past(word) for word in re.findall(r"[a-z]+", sentence.lower().replace("ve got", "")))
    ahead = _FUTURE.search(sentence) and not pattern(r"\b(?:moved|relocated) to (?-i:[A-Z])\w+ (?:in|on)\b").search(
        sentence
    )
    try:
        return rule(match, today, 1 if ahead else -past) if match else None
    except (ValueError, OverflowError, KeyError):  # No such day, as with 30 February, or a look-alike letter.
        return None


def _written(text: str, start: int, end: int, label: str) -> str:
    words = text[start:end]
    if not label or text.startswith(f" ({label})", end):
        return words
    follows = straight(text[end : end + 9])
    if words.lower() not in ("yesterday", "today", "tomorrow") or pattern(r"'s| (?:is|was|morn|aft|eve)").match(
        follows
    ):
        return f"{words} ({label})"
    if _PLAIN_ADVERB.search(text[max(0, start - 10) : start]):
        return label
    return f"{'On' if words[0].isupper() else 'on'} {label}"
