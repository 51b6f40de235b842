"""Runs the data sets through lorelog, and collects each question's candidates as recall would."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from corpus import Person, Probe

import lorelog
from lorelog_common.caller import DEFAULT_TENANT
from lorelog_common.clock import wall_clock
from lorelog_common.models import ModelSettings
from lorelog_memory.embedding.local import LocalEmbedder
from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.recall.candidates import Pool
from lorelog_memory.recall.finder import Finder, Query, flavour
from lorelog_memory.record.sqlite import open_sqlite
from lorelog_memory.scope import Scope

Turns = dict[tuple[str, int], tuple[str, str]]
"""The name and text of each turn that a person said, by session and seq."""


@dataclass(frozen=True)
class Case:
    source: str
    user: str
    probe: Probe
    pool: Pool
    turns: Turns


def write(client: lorelog.Client, people: Sequence[Person]) -> dict[str, Turns]:
    said: dict[str, Turns] = {person.user: {} for person in people}
    for person in people:
        for number, (began, turns) in enumerate(person.sessions):
            session = client.session(f"{person.user}-{number}", user=person.user)
            for second, turn in enumerate(turns):
                seq = session.append(turn.message, said_at=began + timedelta(seconds=second))
                if turn.message["role"] == "user":
                    said[person.user][session.id, seq] = turn.name, turn.message["content"]
            session.complete(wait=True, timeout=600)
    return said


def cases(folder: Path, people: Sequence[Person], said: dict[str, Turns]) -> list[Case]:
    return asyncio.run(_cases(folder, people, said))


async def _cases(folder: Path, people: Sequence[Person], said: dict[str, Turns]) -> list[Case]:
    embedder, found = LocalEmbedder(ModelSettings()), []
    index = EmbeddedIndex(folder, flavour(embedder), 1 << 28)
    async with open_sqlite(folder / "memory.db") as record:
        finder = Finder(record, index, embedder, wall_clock)
        for person in people:
            scope, turns = Scope.of_user(DEFAULT_TENANT, person.user), said[person.user]
            await finder.sync(scope)
            await finder.upkeep.add_vectors()
            known = {name for name, _ in turns.values()}
            for probe in person.probes:
                if evidence := probe.evidence & known:
                    pool = await finder.pool(Query(probe.question, [scope], 500))
                    found.append(Case(person.source, person.user, probe._replace(evidence=evidence), pool, turns))
        await finder.close()
    await index.close()
    return found
