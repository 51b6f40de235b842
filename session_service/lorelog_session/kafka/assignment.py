"""Who owns each partition and who stands by: a pure function of what the replicas tell the group."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import msgspec


class Seat(msgspec.Struct, frozen=True, array_like=True):
    """One partition's replicas, by their ids."""

    owner: str
    heir: str
    """Who should own it. If that is not the owner, it takes over once its index has caught up."""
    standby: str | None = None
    spare: str | None = None
    """An earlier standby, which stays until another index has caught up."""

    @property
    def holders(self) -> set[str]:
        return {replica for replica in (self.owner, self.heir, self.standby, self.spare) if replica}


class Table(msgspec.Struct, frozen=True):
    version: int = 0
    seats: tuple[Seat, ...] = ()
    addresses: dict[str, str] = {}
    closing: bool = False
    """Every replica is leaving, so none need wait to hand over."""


class Candidate(msgspec.Struct, frozen=True):
    """What a replica says of itself."""

    address: str
    table: Table = Table()
    """The last that it was given."""
    warm: frozenset[int] = frozenset()
    """Partitions whose index has caught up."""
    stored: frozenset[int] = frozenset()
    """Partitions of which it has any index."""
    leaving: bool = False


def assign(replicas: Mapping[str, Candidate], partitions: int) -> Table:
    """Spreads ownership evenly, moves as little as it can, and never moves a live owner's partition to a cold index."""
    last = max((replica.table for replica in replicas.values()), key=lambda table: table.version)
    before: Sequence[Seat | None] = last.seats if len(last.seats) == partitions else [None] * partitions
    staying = sorted(name for name, replica in replicas.items() if not replica.leaving) or sorted(replicas)

    def readiness(partition: int, name: str) -> int:
        return 2 if partition in replicas[name].warm else int(partition in replicas[name].stored)

    heirs = _spread([seat.heir if seat else None for seat in before], lambda _: staying, readiness)
    standbys = _spread(
        [seat.standby if seat else None for seat in before],
        lambda at: [name for name in staying if name != heirs[at]],
        readiness,
    )
    seats = []
    for partition, (seat, heir, standby) in enumerate(zip(before, heirs, standbys, strict=True)):
        assert heir
        warm = [name for name in sorted(replicas) if partition in replicas[name].warm]
        if heir in warm or not warm:
            owner = heir
        else:
            owner = min(warm, key=lambda name: (not (seat and name == seat.owner), replicas[name].leaving))
        covers = [name for name in warm if name != owner and name in staying]
        spare = None if not covers or standby in covers or heir in covers else covers[0]
        seats.append(Seat(owner, heir, standby, spare))
    addresses = {name: replica.address for name, replica in replicas.items()}
    return Table(last.version + 1, tuple(seats), addresses, all(replica.leaving for replica in replicas.values()))


def _spread(
    before: Sequence[str | None], allowed: Callable[[int], Sequence[str]], readiness: Callable[[int, str], int]
) -> list[str | None]:
    """Gives each partition one of the replicas allowed for it, if any, keeping earlier choices that are fair."""
    names = {name for partition in range(len(before)) for name in allowed(partition)}
    share, extra = divmod(len(before), len(names) or 1)
    chosen: list[str | None] = [None] * len(before)
    load: Counter[str] = Counter()

    def has_room(name: str) -> bool:
        return load[name] < share or (load[name] == share and sum(count > share for count in load.values()) < extra)

    def give(partition: int, name: str) -> None:
        chosen[partition] = name
        load[name] += 1

    for partition, name in enumerate(before):
        if name and name in allowed(partition) and has_room(name):
            give(partition, name)
    # Those that somebody has ready choose first.
    unplaced = [partition for partition, name in enumerate(chosen) if name is None and allowed(partition)]
    for partition in sorted(unplaced, key=lambda at: -max(readiness(at, name) for name in allowed(at))):
        ranks = {name: (not has_room(name), -readiness(partition, name), load[name]) for name in allowed(partition)}
        give(partition, min(ranks, key=ranks.__getitem__))
    return chosen
