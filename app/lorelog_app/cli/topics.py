"""`lorelog topics`: create, check and look into the topics, and replay dead letters."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message

from lorelog.errors import InvalidInputError, NotFoundError, SetupError
from lorelog.v1.changes_pb2 import MemoryChange
from lorelog.v1.topics_pb2 import DeadLetter, ExtractedRecord, HandOffRecord, SessionRecord
from lorelog_app.cli.options import DEFAULT_FOLDER, Command, Target, json_option, settings_options
from lorelog_app.cli.output import note, print_json, print_table, say
from lorelog_app.cli.text import counted
from lorelog_common import settings
from lorelog_common.limits import Limits
from lorelog_common.topics import Record, Topic, TopicName, TopicSettings, open_topics
from lorelog_common.topics.base import EVENTS, GROUPS, REPLAY_HEADER, TYPE_HEADER

Flags = Mapping[str, object]

_REPLAY = GROUPS[TopicName.DEAD_LETTERS]
_MESSAGES: Mapping[str, type[Message]] = {
    message.DESCRIPTOR.full_name: message
    for message in (SessionRecord, HandOffRecord, ExtractedRecord, MemoryChange, DeadLetter)
}


@click.group()
def command() -> None:
    """Inspect the topics, and replay dead letters. These commands go to Kafka (--kafka) or a folder, not a server."""


def _subcommand(name: str) -> Callable[[Callable[..., Coroutine[Any, Any, None]]], Command]:
    def decorate(run: Callable[..., Coroutine[Any, Any, None]]) -> Command:
        @functools.wraps(run)
        def blocking(**arguments: Any) -> None:
            asyncio.run(run(**arguments))

        return command.command(name)(settings_options(TopicSettings, Limits)(blocking))

    return decorate


_folder_option = click.option(
    "--at",
    "--data",
    "at",
    envvar=["LORELOG_DATA", "LORELOG_TARGET"],
    default=DEFAULT_FOLDER,
    show_default=True,
    metavar="FOLDER",
    help="The folder with the topics, if they are not on Kafka.",
)


@asynccontextmanager
async def _existing(at: str, flags: Flags) -> AsyncIterator[Mapping[str, Topic]]:
    """Creates nothing: a mistyped folder or prefix must not read as an empty one."""
    if settings.load(TopicSettings, flags).kafka:
        from lorelog_app import kafka_admin

        async with kafka_admin.existing(flags) as found:
            yield found
        return
    folder = Target(at).folder
    if folder is None or not Path(folder, "topics.db").is_file():
        raise NotFoundError(f"there are no topics in {at}. Name a folder (--at) or Kafka's brokers (--kafka)")
    async with open_topics(folder, flags) as topics:
        yield {name: topics[name] for name in TopicName}


async def _report(flags: Flags, as_json: bool, *, create: bool) -> None:
    if not settings.load(TopicSettings, flags).kafka:
        raise InvalidInputError("name Kafka's brokers with --kafka. A folder's topics need no creating or checking")
    from lorelog_app import kafka_admin

    reports = await kafka_admin.inspect(flags, create=create)
    if as_json:
        print_json(reports)
    else:
        rows = [(r.topic, r.partitions, r.replicas, r.erased_within, "; ".join(r.problems) or "ok") for r in reports]
        print_table(["topic", "partitions", "replicas", "erased within (s)", "state"], rows)
    if unfit := [report.topic for report in reports if report.problems]:
        raise SetupError(f"not fit for use: {', '.join(unfit)}")


@_subcommand("create")
@json_option
async def create(flags: Flags, as_json: bool) -> None:
    """Create the Kafka topics that are missing, and check them all."""
    await _report(flags, as_json, create=True)


@_subcommand("check")
@json_option
async def check(flags: Flags, as_json: bool) -> None:
    """Check that the Kafka topics exist and have safe settings."""
    await _report(flags, as_json, create=False)


@_subcommand("lag")
@_folder_option
@json_option
async def lag(at: str, flags: Flags, as_json: bool) -> None:
    """Show how many records wait for each consumer group."""
    async with _existing(at, flags) as topics:
        rows = [
            {"topic": name, "group": group, "waiting": waiting}
            for name, topic in topics.items()
            for group, waiting in (await topic.lag(*([GROUPS[name]] if name in GROUPS else []))).items()
        ]
    if as_json:
        print_json(rows)
    else:
        print_table(["topic", "group", "waiting"], [[*row.values()] for row in rows])


@_subcommand("follow")
@click.argument("name", metavar="TOPIC")
@click.option("--once", is_flag=True, help="Stop at the end, instead of waiting for more.")
@click.option("--all", "everything", is_flag=True, help="Include tombstones and bookkeeping.")
@_folder_option
async def follow(name: str, once: bool, everything: bool, at: str, flags: Flags) -> None:
    """Print a topic's records as JSON Lines, from the oldest that is kept.

    TOPIC is session.events, session.handoffs, memory.extracted, memory.changes or dead-letters.
    """
    name = name.removeprefix(settings.load(TopicSettings, flags).topic_prefix)
    async with _existing(at, flags) as topics:
        if name not in topics:
            hint = ". A folder's events are shown by `lorelog sessions watch`" if name == EVENTS else ""
            raise NotFoundError(f"there is no topic {name!r} here. There are: {', '.join(topics)}{hint}")
        async with aclosing(topics[name].read(follow=not once)) as records:
            async for record in records:
                if (value := _value(record)) is not None or everything:
                    print_json({"key": record.key, "headers": record.headers, "value": value}, compact=True)


def _value(record: Record) -> dict[str, Any] | None:
    if not (kind := _MESSAGES.get(record.headers.get(TYPE_HEADER, ""))):
        return None
    message = kind.FromString(record.value)
    value = MessageToDict(message, preserving_proto_field_name=True)
    if isinstance(message, SessionRecord) and message.event.json:
        value["event"]["json"] = message.event.json.decode(errors="replace")
    return value


def _letter(record: Record) -> DeadLetter | None:
    try:
        return DeadLetter.FromString(record.value)
    except DecodeError:
        note(f"Skipping the record {record.key!r}, which is not a dead letter.")
        return None


@_subcommand("dead-letters")
@_folder_option
@json_option
async def dead_letters(at: str, flags: Flags, as_json: bool) -> None:
    """List the ranges that could not be compacted, and why."""
    async with _existing(at, flags) as topics:
        letters = [found async for record in topics[TopicName.DEAD_LETTERS].read(_REPLAY) if (found := _letter(record))]
    rows = [
        {
            "failed": datetime.fromtimestamp(letter.failed_us / 1e6, UTC),
            "tenant": letter.hand_off.tenant,
            "session": letter.hand_off.session_id,
            "first": letter.hand_off.hand_off.range.first,
            "last": letter.hand_off.hand_off.range.last,
            "stage": letter.stage,
            "error": letter.error,
        }
        for letter in sorted(letters, key=lambda letter: letter.failed_us)
    ]
    if as_json:
        print_json(rows)
    else:
        print_table([*rows[0]] if rows else [], [[*row.values()] for row in rows], empty="There are no dead letters.")


@_subcommand("replay")
@_folder_option
@json_option
async def replay(at: str, flags: Flags, as_json: bool) -> None:
    """Hand every dead letter to the compactor again. One that fails again becomes a new dead letter."""
    async with _existing(at, flags) as topics:

        async def resend(record: Record) -> None:
            if letter := _letter(record):
                # The header keeps it from being taken for a repeat of the attempt that failed.
                job, headers = letter.hand_off, {REPLAY_HEADER: str(letter.failed_us)}
                await topics[TopicName.HAND_OFFS].publish([Record(job.incarnation, job.SerializeToString(), headers)])

        count = await topics[TopicName.DEAD_LETTERS].drain(_REPLAY, resend)
    if as_json:
        print_json({"replayed": count})
    else:
        say(f"Replayed {counted(count, 'dead letter')}.")
