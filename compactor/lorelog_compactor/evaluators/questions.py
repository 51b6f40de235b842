"""Finds where the assistant asks for what it has been given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.window import Window, is_identifier, tokens, verdict
from lorelog_compactor.prose import sentences
from lorelog_compactor.terms import COMMON, stem, terms, words
from lorelog_compactor.tool_use import name_words
from lorelog_compactor.transcript import Entry

Label = frozenset[str]
"""What a piece of information is called, as in "order number"."""

_ASKING = re.compile(
    r"\b(?:provide|share|tell me|give me|remind me|repeat|enter|send me|specify|state|supply|(?:i|we)(?:['’]ll| will|"
    r" still| just| also| first)? (?:need|require)|(?:may|can|could) i (?:please )?(?:have|get|ask)|what(?:['’]s| is|"
    r" was| are| were)?|which|let me (?:know|have)|do you (?:have|know)|confirm)\b",
    re.IGNORECASE,
)
_PLEA = re.compile(r"\?$|\b(?:please|kindly|(?:i|we)(?:['’]ll| will| still| just| first)? (?:need|require))\b", re.I)
_ABOUT_SOMETHING_NEW = re.compile(
    r"\b(?:other|another|new|different|correct|each|additional|else|if|once|alternative|specific|updated)\b", re.I
)
_PHRASE = re.compile(r"\b(?:your|the|what|which|and)(?=((?: [\w-]+){1,4}))", re.IGNORECASE)
_PURPOSE = re.compile(r" (?:to|so|for|when|that|you|about|on|in)\b|, (?:and )?(?:I|we)\b")
_OPEN_QUESTION = re.compile(r"(?:^|, )(?:where|when|who|how (?:many|much|old))\b(?!.*\b(?:would|like)\b).*\?$", re.I)
_CLAUSE_END = re.compile(r"[,;] (?![A-Z]{5}|\w{0,40}\d)| but | and ")
_REFUSAL = re.compile(r"n['’]t\b|\b(?:not|no idea|forgot|forget|lost|unsure|cannot|without)\b", re.IGNORECASE)
_NAMING = re.compile(r"\b(?:my|our|the)((?: [\w-]+){1,4}?)(?: is| are|['’]s|:) \S", re.IGNORECASE)
_ID = "id"
_ID_WORDS = frozenset({_ID, "ids", "number", "code", "reference", "identifier"})
_VAGUE = terms("details information following one option change request issue first next best same total like")
_POLITE = terms("please provide tell share need let know like help assist proceed first sorry")
_ALIKE = 0.75
_SPECIFIC = 6
"""A question with fewer terms, such as "Shall I go ahead with this change?", may be about something new each time."""


@dataclass
class _Given:
    labels: set[Label] = field(default_factory=set)
    identifiers: set[str] = field(default_factory=set)
    statements: list[set[str]] = field(default_factory=list)
    answered: list[set[str]] = field(default_factory=list)
    """The terms of the questions that got an answer."""
    replies: set[str] = field(default_factory=set)


def repeat_question_rate(window: Window) -> Score:
    """The share of the assistant's asking turns that ask for something again."""
    turns = {turn.seq: turn for turn in window.turns}
    given = _Given()
    pending: tuple[str, list[str]] = ("", [])
    asking, repeats = 0, []
    for entry in window.entries:
        if any(result.failed for result in entry.results):  # What was given may be wrong, so asking again is right.
            given = _Given(labels=given.labels - _last_used(window, entry))
        turn = turns.get(entry.seq)
        if turn and turn.role == "person":
            _learn(given, turn.text, *pending)
            pending = ("", [])
        elif turn and (asked := [line for line in sentences(turn.text) if _PLEA.search(line)][-8:]):
            asking += 1
            pending = (turn.text, asked)
            if turn.text in given.replies or any(_asks_again(line, given) for line in asked):
                repeats.append(turn.seq)
        for call in entry.calls:
            given.labels |= {_label(name_words(name)) for name, v in call.fields.items() if v in given.identifiers}
    findings = {"the assistant asked for what it had been given": repeats}
    return verdict(
        "repeat_question_rate", len(repeats) / max(asking, 1), bool(repeats), findings, "nothing was asked twice"
    )


def _last_used(window: Window, answer: Entry) -> set[Label]:
    failed = (use for use in window.uses if use.answered is answer and use.kind == "read")
    return {_label(name_words(name)) for use in failed for name in use.call.fields}


def _label(names: list[str]) -> Label:
    """The words up to the first that cannot be part of a name."""
    kept: list[str] = []
    for word in names:
        if word in COMMON and word != "of":
            break
        if word in _ID_WORDS:
            return frozenset([*kept, _ID])
        if word != "of" and (word, kept) != ("address", ["email"]):
            kept.append(stem(word))
    return frozenset(kept) - _VAGUE


def named(text: str) -> Iterator[tuple[Label, str]]:
    """Each thing that a person names and gives, as in "my order number is A1234", with its identifier if it has one."""
    for sentence in sentences(text):
        for clause in _CLAUSE_END.split(sentence):
            if _REFUSAL.search(clause):
                continue
            parts = tokens(clause)
            values = [place for place, token in enumerate(parts) if is_identifier(token)]
            if found := _NAMING.search(clause):
                label = _label(words(found[1]))
                if values or _ID not in label or any(map(str.isdigit, clause)):
                    yield label, parts[values[0]] if values else ""
            for place in values:
                before = [word.lower() for word in parts[max(0, place - 4) : place] if word.lower() not in COMMON]
                if nouns := [word for word in before if word not in _ID_WORDS]:
                    yield frozenset({stem(nouns[-1]), _ID}), parts[place]


def _wanted(question: str) -> set[Label]:
    asking = _ASKING.search(question)
    if not asking or _ABOUT_SOMETHING_NEW.search(question[asking.start() :]):
        return set()
    end = _PURPOSE.search(question, asking.end())
    phrases = _PHRASE.finditer(question[: end.start() if end else None], asking.start())
    labels = {_label(words(found[1])) for found in phrases} - {frozenset()}
    if asking[0].lower() in ("confirm", "which", "what"):  # Asking to choose or agree is not asking again.
        return {label for label in labels if _ID in label}
    return labels


def _learn(given: _Given, text: str, reply: str, asked: list[str]) -> None:
    identifiers = set(filter(is_identifier, tokens(text)))
    labels = {label for label, _ in named(text)}
    given.identifiers |= identifiers
    given.labels |= labels
    statements = [line for line in sentences(text) if not line.endswith("?") and not _REFUSAL.search(line)]
    given.statements = [*given.statements, *map(terms, statements)][-200:]
    given.replies.add(reply)
    if not statements:
        return
    wanted = set().union(*map(_wanted, asked))
    personal = any("your" in words(line) for line in asked if _wanted(line))
    if len(wanted) == 1 and not _REFUSAL.search(text):
        given.labels |= {label for label in wanted if (identifiers and not labels) or (_ID not in label and personal)}
    if wanted <= given.labels and not _REFUSAL.search(text) and "?" not in text:
        given.answered = [*given.answered, *(terms(line) - _POLITE for line in asked)][-100:]


def _asks_again(question: str, given: _Given) -> bool:
    if given.identifiers.intersection(tokens(question)):
        return False  # It shows that it remembers.
    if wanted := _wanted(question):
        return bool(wanted & given.labels)
    if not (topic := terms(question) - _POLITE):
        return False
    if not _OPEN_QUESTION.search(question):
        return len(topic) >= _SPECIFIC and topic in given.answered
    return any(topic < statement for statement in given.statements) or any(
        len(topic & earlier) >= _ALIKE * len(topic | earlier) for earlier in given.answered
    )
