"""The public data sets in one shape: what one user's sessions said, and questions with the turns that answer them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple


class Turn(NamedTuple):
    name: str
    message: dict[str, str]


class Probe(NamedTuple):
    question: str
    answer: str
    kind: str
    evidence: frozenset[str]
    outdated: frozenset[str] = frozenset()
    """Turns that give a value which the evidence replaced."""


@dataclass
class Person:
    """The unit of cross-validation."""

    source: str
    user: str
    sessions: list[tuple[datetime, list[Turn]]] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)


def people(folder: Path) -> list[Person]:
    return [*locomo(folder / "locomo.json"), *_beam(folder / "beam"), *_prefeval(folder / "prefeval")]


def locomo(path: Path) -> Iterator[Person]:
    for number, sample in enumerate(json.loads(path.read_text())):
        person, talk = Person("locomo", f"locomo-{number}"), sample["conversation"]
        for key in filter(re.compile(r"session_\d+").fullmatch, talk):
            began = datetime.strptime(talk[f"{key}_date_time"] + " Z", "%I:%M %p on %d %B, %Y %z")
            person.sessions.append((began, [_spoken(turn) for turn in talk[key]]))
        for item in sample["qa"]:
            if "answer" in item and item["category"] != 5:  # That category has no answer in the conversation.
                cited = frozenset(re.findall(r"D\d+:\d+", str(item["evidence"])))
                person.probes.append(Probe(item["question"], str(item["answer"]), str(item["category"]), cited))
        yield person


def _spoken(turn: dict[str, str]) -> Turn:
    words = turn["text"].split() + (f"(photo: {turn['blip_caption']})".split() if turn.get("blip_caption") else [])
    return Turn(turn["dia_id"], {"role": "user", "name": turn["speaker"], "content": " ".join(words)})


def _beam(folder: Path) -> Iterator[Person]:
    for chat in sorted(folder.glob("*/chat.json")):
        person, began = Person("beam", f"beam-{chat.parent.name}"), datetime(2024, 1, 1, tzinfo=UTC)
        for batch in json.loads(chat.read_text()):
            messages = [message for exchange in batch["turns"] for message in exchange]
            for anchor in [message["time_anchor"] for message in messages if message.get("time_anchor")][:1]:
                began = datetime.strptime(anchor + " Z", "%B-%d-%Y %z")
            turns = [
                Turn(str(each["id"]), {"role": each["role"], "content": re.sub(r"\s*->->.*$", "", each["content"])})
                for each in messages
            ]
            person.sessions.append((began, turns))
        for kind, items in json.loads((chat.parent / "probing_questions/probing_questions.json").read_text()).items():
            for item in items:
                cited = item.get("source_chat_ids")
                old = _numbers(cited["original_info"]) if kind == "knowledge_update" else frozenset()
                person.probes.append(
                    Probe(item["question"], str(item.get("answer", "")), kind, _numbers(cited) - old, old)
                )
        yield person


def _numbers(value: object) -> frozenset[str]:
    return frozenset(re.findall(r"\b\d+\b", str(value)))


def _prefeval(folder: Path) -> Iterator[Person]:
    """A person gets one preference from each topic, a day apart."""
    topics = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    for number, items in enumerate(zip(*topics, strict=False)):
        person = Person("prefeval", f"prefeval-{number}")
        for day, item in enumerate(items):
            turn = Turn(str(day), {"role": "user", "content": item["preference"]})
            person.sessions.append((datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day), [turn]))
            person.probes.append(Probe(item["question"], "", "preference", frozenset({turn.name})))
        yield person
