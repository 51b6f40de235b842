"""A short run of `make chaos`, and proof on its record that the checker sees each kind of damage."""

import asyncio
import copy
from dataclasses import replace

import pytest

from support.chaos import TARGETS, chaos, schedule
from support.fleet import stores


def test_two_rounds_kill_and_pause_every_part():
    faults = [fault for wave in schedule(7, rounds=2, together=4) for fault in wave]
    assert sorted(faults) == sorted((action, target) for action in ("kill", "pause") for target in TARGETS)


@pytest.mark.timeout(900)
def test_no_fault_loses_doubles_or_reorders_anything_and_the_checker_would_see_it(tmp_path):
    with stores(tmp_path) as running:
        options = {"seed": 1, "rounds": 1, "together": 3, "session_timeout": 3, "roll_stores": False}
        record = asyncio.run(chaos(tmp_path, running, **options))
    print(record)
    assert record.violations() == []
    assert record.refusals and record.history.acknowledged < len(record.history.appends), "no fault was felt"

    def after(damage):
        logs, watched = {name: [*events] for name, events in record.logs.items()}, copy.deepcopy(record.ledgers[0])
        damaged = replace(record, logs=logs, ledgers=[watched, *record.ledgers[1:]], memories=[*record.memories])
        damage(damaged)
        return "\n".join(damaged.violations())

    ledger = record.ledgers[0]
    append = next(each for each in record.history.appends if each.ended)
    fact = next(each for each in record.memories if each.type == "semantic")
    assert "is lost" in after(lambda it: it.logs[ledger.session].pop(ledger.receipts[0].seq - 1))
    assert "is lost" in after(lambda it: it.logs[append.session].pop(append.seq - 1))
    assert "the watcher's event number 2" in after(lambda it: it.ledgers[0].watched.pop(1))
    assert "memory cites" in after(lambda it: it.memories.remove(fact))
    assert "memory cites" in after(lambda it: it.memories.append(replace(fact, id="again")))
