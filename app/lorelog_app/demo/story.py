"""The demo's scenes. Each shows what really came back, and fails if that is not what lorelog promises."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path
from typing import Protocol

import lorelog
from lorelog.errors import LorelogError, StaleContextError
from lorelog_app.cli.options import Target
from lorelog_app.demo import agent

REQUEST = "I moved to Graz last month. I prefer aisle seats. Book me on the Friday flight to Lisbon."
OTHER_WAY = "What would the train cost?"
NEXT_REQUEST = "Find me a flight to Oslo from where I live, with a seat that I like."


class Narrator(Protocol):
    def scene(self, title: str) -> None: ...

    def fact(self, label: str, text: str) -> None: ...


class Story:
    def __init__(self, client: lorelog.Client, target: Target, folder: Path, user: str, narrator: Narrator) -> None:
        self._client, self._target, self._folder, self._user = client, target, folder, user
        self._scene, self._fact = narrator.scene, narrator.fact
        self._airline = agent.Airline(folder)

    def tell(self) -> None:
        session = self._client.session(f"{self._user}-lisbon", user=self._user, agent="travel")
        asked = session.append(_from_ana(REQUEST))
        self._crash(session)
        with session.run(takeover=True) as run:
            self._resume(run)
            self._stale(run)
        self._fork(session, asked)
        self._compact(session)
        self._recall()

    def _crash(self, session: lorelog.Session) -> None:
        self._scene("An agent is killed in the middle of a booking")
        self._fact("Ana", REQUEST)
        orders = {"target": dataclasses.asdict(self._target), "session": session.id, "folder": str(self._folder)}
        command = [sys.executable, "-P", "-m", agent.__name__]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as process:
            assert process.stdin and process.stdout
            try:
                print(json.dumps(orders), file=process.stdin, flush=True)
                word, _, receipt = process.stdout.readline().strip().partition(" ")
            finally:
                process.kill()
        _expect(word == agent.PAID, "the agent's process ended before it paid")
        self._fact("agent", f"gets a fare and pays it: receipt {receipt}")
        self._fact("kill -9", f"process {process.pid} dies before the model hears of the payment")

    def _resume(self, run: lorelog.Run) -> None:
        self._scene("Another process resumes, and does not pay twice")
        self._fact("pending", ", ".join(f"{call.name} {json.dumps(call.arguments)}" for call in run.pending_calls()))
        agent.work(run, self._airline, lambda paid: self._fact("pay", f"gives the stored receipt {paid['receipt']}"))
        charges = len(self._airline.charges())
        self._fact("card", f"charges so far: {charges}")
        _expect(charges == 1, "the payment was repeated")

    def _stale(self, run: lorelog.Run) -> None:
        self._scene("It cannot act on what is out of date")
        try:
            run.step("take_seat", self._airline.take_seat, args={"seat": "12C"}, reads=["get_fare"])
        except StaleContextError as error:
            self._fact("take 12C", f"StaleContextError: {error}")
        else:
            _expect(False, "a step ran on a stale read")
        seat = agent.quote(run, self._airline)["free_seat"]
        run.step("take_seat", self._airline.take_seat, args={"seat": seat}, reads=["get_fare"])
        run.append({"role": "assistant", "content": f"You are booked to Lisbon, in seat {seat}."})
        self._fact("agent", f"reads the fare again, and takes {seat}, which is still free")

    def _fork(self, session: lorelog.Session, at: int) -> None:
        self._scene("A fork tries another way, from before the payment")
        fork = session.fork(at=at, name="train")
        fork.append(_from_ana(OTHER_WAY))
        self._fact("Ana", OTHER_WAY)
        self._fact("fork", f"has {len(fork.messages())} messages, and the original keeps its {len(session.messages())}")

    def _compact(self, session: lorelog.Session) -> None:
        self._scene("The session ends, and is compacted into memories")
        session.complete(wait=True, timeout=600)  # the first run fetches the model
        for memory in self._client.memories(user=self._user):
            self._fact(memory.type, memory.text)

    def _recall(self) -> None:
        self._scene("A new session recalls what the first one learned")
        session = self._client.session(f"{self._user}-oslo", user=self._user, agent="travel", remember=False)
        session.append(_from_ana(NEXT_REQUEST))
        self._fact("Ana", NEXT_REQUEST)
        request = session.context(budget=2000, format="openai", system=agent.SYSTEM, recall=500).request
        prompt = "\n".join(lorelog.formats.read(message).text for message in request["messages"])
        found = self._client.recall(NEXT_REQUEST, user=self._user, types=["semantic", "preference"])
        recalled = [memory for memory in found.memories if memory.text in prompt]
        _expect(bool(recalled), "nothing was recalled")
        for memory in recalled:
            source = memory.sources[0]
            self._fact("in prompt", memory.text)
            self._fact("", f'from "{source.quote}" ({source.session_id}, event {source.seq})')


def _from_ana(text: str) -> agent.Json:
    return {"role": "user", "name": "Ana", "content": text}


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise LorelogError(f"the demo failed: {otherwise}")
