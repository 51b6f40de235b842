"""A limit on each tenant's calls: a token bucket."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog.errors import UnavailableError
from lorelog.times import SECOND
from lorelog_common.clock import Clock
from lorelog_common.limits import Count
from lorelog_common.settings import setting

_FIRST_SWEEP = 1024


@dataclass(frozen=True)
class RateSettings:
    rate_limit: Annotated[float, Meta(ge=0)] = setting(0.0, "Calls a second per tenant and process. 0 means no limit.")
    rate_burst: Count = setting(200, "How many calls a tenant may make at once, ahead of that rate.")


class Rates:
    """A tenant's bucket is one number: the moment at which it will be full again."""

    def __init__(self, settings: RateSettings, clock: Clock) -> None:
        self._rate, self._clock = settings.rate_limit, clock
        self._cost_us = SECOND / settings.rate_limit
        self._depth_us = settings.rate_burst * self._cost_us
        self._began_us = clock()
        self._full_us: dict[str, float] = {}
        self._sweep_at = _FIRST_SWEEP

    def take(self, tenant: str) -> None:
        now_us = self._clock() - self._began_us
        full_us = max(self._full_us.get(tenant, now_us), now_us) + self._cost_us
        if (wait_us := round(full_us - now_us - self._depth_us)) > 0:
            raise UnavailableError(
                f"the tenant is past its limit of {self._rate:g} calls a second (rate_limit): nothing was done",
                {"rate_limited": "true", "retry_after_us": wait_us},
            )
        self._full_us[tenant] = full_us
        if len(self._full_us) > self._sweep_at:
            self._full_us = {name: moment for name, moment in self._full_us.items() if moment > now_us}
            self._sweep_at = _FIRST_SWEEP + 2 * len(self._full_us)
