"""Labelled pieces, from the public data sets and from the sentences beside this file."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lorelog_common.language.entities import entities
from lorelog_common.language.words import content, wordset
from lorelog_compactor.local.pieces import Piece, pieces

HERE = Path(__file__).parent
_FUNCTION_WORDS = wordset(
    "i me you your we he she his her they their them and or but in on for with by from about has have had was were "
    "been do did not what how when which who like up out can will would"
)
_ABOUT_THE_CUSTOMER = re.compile(
    r"\b[a-z]+_[a-z]+_\d+|\b(?:gold|silver) member|\blive in\b|^I prefer (?!a flight|flights w)", re.I
)


@dataclass(frozen=True)
class Example:
    source: str
    group: int
    """Examples of one conversation share a group, and so a fold."""
    piece: Piece
    keep: bool
    weight: float = 1.0


def _stems(text: str) -> set[str]:
    return {word[:5] for word in content(text) if word not in _FUNCTION_WORDS}


def locomo(folder: Path) -> Iterator[Example]:
    """A piece is worth keeping if it holds an answer, or backs one of the data set's observations."""
    for group, sample in enumerate(json.loads((folder / "locomo.json").read_text())):
        observed, answers = defaultdict(set), defaultdict(set)
        for session in sample["observation"].values():
            for text, cited in (row for rows in session.values() for row in rows):
                for turn_id in re.findall(r"D\d+:\d+", str(cited)):
                    observed[turn_id] |= _stems(text)
        for question in sample["qa"]:
            for turn_id in re.findall(r"D\d+:\d+", str(question["evidence"])):
                answers[turn_id] |= _stems(str(question.get("answer", "")))
                observed[turn_id] |= _stems(question["question"])
        talk = sample["conversation"]
        names = _stems(f"{talk['speaker_a']} {talk['speaker_b']}")
        for turn in (turn for key, turns in talk.items() if re.fullmatch(r"session_\d+", key) for turn in turns):
            caption = f" (photo: {turn['blip_caption']})" if turn.get("blip_caption") else ""
            for piece in pieces(" ".join((turn["text"] + caption).split())):
                stems = _stems(piece.text) - names
                answered = bool(stems & answers[turn["dia_id"]])
                backs = len(stems & observed[turn["dia_id"]]) >= max(1, min(2, len(stems) / 2))
                yield Example("locomo", group, piece, answered or backs, 2.0 if answered else 1.0)


def beam(folder: Path) -> Iterator[Example]:
    """Its facts are the clauses with a name or a number. The others count as filler, unless a question cites them."""
    for group, chat in enumerate(sorted(folder.glob("beam/*/chat.json"))):
        probes = json.loads((chat.parent / "probing_questions/probing_questions.json").read_text())
        cited = {
            int(n) for kind in probes.values() for q in kind for n in re.findall(r"\d+", str(q.get("source_chat_ids")))
        }
        for message in (m for batch in json.loads(chat.read_text()) for turn in batch["turns"] for m in turn):
            if message["role"] == "user":
                for n, piece in enumerate(pieces(re.sub(r"\s*->->.*$", "", message["content"]))):
                    specific = bool(entities(piece.text) or re.search(r"\d|\bnever\b|\bprefer", piece.text))
                    keep = specific or (message["id"] in cited and n == 0)
                    yield Example("beam", group, piece, keep, 1.0 if keep else 0.4)


def tau(folder: Path) -> Iterator[Example]:
    """All but who the customer is, and what they prefer, concerns the one booking, which its episode covers."""
    seen = set()
    for run in map(json.loads, (folder / "tau_airline.jsonl").read_text().splitlines()):
        for piece in (p for m in run["messages"] if m["role"] == "user" for p in pieces(m["content"])):
            if piece.text not in seen:
                seen.add(piece.text)
                yield Example("tau", run["task_id"], piece, bool(_ABOUT_THE_CUSTOMER.search(piece.text)), 1.5)


def stated(folder: Path) -> Iterator[Example]:
    for group, path in enumerate(sorted(folder.glob("prefeval/*.json"))):
        for row in json.loads(path.read_text()):
            yield from (Example("prefeval", group, piece, True) for piece in pieces(row["preference"]))
    rows = [json.loads(line) for line in (folder / "persona_attributes.jsonl").read_text().splitlines()]
    for group, row in enumerate(random.Random(0).sample(rows, 1200)):
        text = re.sub(r"\bi\b", "I", re.sub(r" ([.,!?])", r"\1", row["text"]))
        yield from (Example("persona", group, piece, True, 0.5) for piece in pieces(text) if row["value"] in piece.text)


def written() -> Iterator[Example]:
    for name in ("keep", "drop"):
        for group, line in enumerate(_lines(name)):
            yield from (Example("written", group, piece, name == "keep", 5.0) for piece in pieces(line))


def requests(found: list[Example]) -> Iterator[Example]:
    """Here `keep` means that a request is meant to last. Those made in the data sets are for one occasion."""
    for example in found:
        if example.piece.request and example.source in ("beam", "tau") and len(example.piece.text) <= 160:
            yield Example("requests", example.group, example.piece, False, 0.5)
    for name in ("standing", "once"):
        for group, line in enumerate(_lines(name)):
            yield Example("commands", group, Piece(0, len(line), line, 0), name == "standing", 5.0)


def _lines(name: str) -> list[str]:
    return [line for line in (HERE / f"{name}.txt").read_text().splitlines() if not line.startswith("#")]


def examples(folder: Path) -> list[Example]:
    """Only the pieces that the models are asked about."""
    found = [*locomo(folder), *beam(folder), *tau(folder), *stated(folder), *written()]
    return [*(e for e in found if not e.piece.instruction and not e.piece.asks), *requests(found)]
