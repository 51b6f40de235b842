"""Puts skills and conventions into memory."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath

import lorelog
from lorelog import aio
from lorelog_app.importers.model import Document
from lorelog_app.importers.plan import chained
from lorelog_common.masking import mask


async def remember(client: aio.Client, documents: Sequence[Document], user: str) -> int:
    """Gives how many were new."""
    statements = {statement.id: statement for statement in map(_statement, documents)}
    stored = await client.remember_all(statements.values(), user=user)
    added = stored.added
    for statement, memory in zip(statements.values(), stored.memories, strict=True):
        if statement.name and (memory.text, memory.steps) != (mask(statement.text), mask(statement.steps)):
            # The file has gone back to an earlier version, whose id memory already knows.
            added += (await client.remember_all([dataclasses.replace(statement, id=None)], user=user)).added
    return added


def _statement(document: Document) -> lorelog.Statement:
    file = PurePath(document.path).name
    content = (file, document.text, document.heading, document.name, document.steps, document.front_matter)
    id = f"import:{chained('', ascii(content).encode())}"
    if document.name:
        return lorelog.Statement(
            document.text,
            id=id,
            name=document.name,
            steps=document.steps,
            front_matter=document.front_matter,
            document=file,
        )
    return lorelog.Statement(
        document.text, id=id, type="semantic", convention=True, heading=document.heading, document=file
    )
