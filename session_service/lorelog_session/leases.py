"""When each run's lease ends. Renewals are not events: a new owner gives every live run a whole lease."""

from lorelog_session.status import LiveRun


class Leases:
    def __init__(self, since_us: int) -> None:
        self._since_us = since_us
        self._renewed: dict[tuple[str, str], int] = {}

    def renew(self, incarnation: str, run_id: str, now_us: int) -> None:
        self._renewed[incarnation, run_id] = now_us

    def drop(self, incarnation: str, run_id: str) -> None:
        self._renewed.pop((incarnation, run_id), None)

    def end_us(self, incarnation: str, run_id: str, run: LiveRun) -> int:
        return max(self._since_us, run.started_us, self._renewed.get((incarnation, run_id), 0)) + run.lease_us
