"""A small travel agent. Run as a module, it is the process that the demo kills."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lorelog
from lorelog_app.cli.options import Target

SYSTEM = "You book flights."
FARE = "fare/OS-962"
PAID = "paid"

Json = dict[str, Any]


class Airline:
    """The world outside, which no log can undo. It keeps its accounts in a file."""

    def __init__(self, folder: Path) -> None:
        self._accounts = folder / "charges.txt"

    def charges(self) -> list[str]:
        return self._accounts.read_text().splitlines() if self._accounts.exists() else []

    def get_fare(self, flight: str) -> Json:
        return {"flight": flight, "euros": 180, "free_seat": "14C" if self.charges() else "12C"}

    def pay(self, flight: str, euros: int) -> Json:
        with self._accounts.open("a") as accounts:
            accounts.write(f"{flight} {euros}\n")
        return {"receipt": f"R-{len(self.charges())}"}

    def take_seat(self, seat: str) -> Json:
        return {"seat": seat}


def model(messages: list[Json], **_: Any) -> Json:
    """Stands in for an LLM, so that the demo needs no key: it calls each tool in turn."""
    done = sum(message["role"] == "tool" for message in messages)
    script: list[tuple[str, Json]] = [("get_fare", {"flight": "OS-962"}), ("pay", {"flight": "OS-962", "euros": 180})]
    name, arguments = script[done]
    call = {"id": f"call_{done}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def work(run: lorelog.Run, airline: Airline, after_paying: Callable[[Json], None]) -> None:
    """The loop is the same on a first start and after a crash: answer what is pending, or else ask the model."""
    while True:
        for call in run.pending_calls():
            if call.name == "pay":
                receipt = run.step("pay", airline.pay, args=call.arguments, writes=FARE)
                after_paying(receipt)
                run.tool_result(call, receipt)
                return
            run.tool_result(call, quote(run, airline))
        run.append(model(**run.context(budget=2000, format="openai", system=SYSTEM).request))


def quote(run: lorelog.Run, airline: Airline) -> Json:
    fare: Json = run.step("get_fare", airline.get_fare, args={"flight": "OS-962"}, fresh_for=600, resource=FARE)
    return fare


def main() -> None:
    """Reads its orders from standard input, so that a token never shows in the list of processes."""
    orders = json.loads(sys.stdin.readline())

    def wait_to_be_killed(receipt: Json) -> None:
        print(PAID, receipt["receipt"], flush=True)
        sys.stdin.read()
        sys.exit("the demo has gone")

    with Target(**orders["target"]).connect() as client, client.get_session(orders["session"]).run() as run:
        work(run, Airline(Path(orders["folder"])), wait_to_be_killed)


if __name__ == "__main__":
    main()
