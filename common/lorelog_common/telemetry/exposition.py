"""The metrics as prometheus-client serves them, from a registry of lorelog's own."""

import asyncio
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from lorelog.errors import LorelogError
from lorelog_common import metrics
from lorelog_common.telemetry.instruments import Counter, Histogram, Instrument, Labels, Level, Reader, Reading

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
INSTRUMENTS = [each for each in vars(metrics).values() if isinstance(each, Instrument)]
_PATIENCE = 4.0


class Metrics(Collector):
    """An application that embeds lorelog can register one of these in its own registry."""

    def __init__(self, readings: Mapping[Reading, Mapping[Labels, float]] | None = None) -> None:
        self._readings = readings or {}

    def collect(self) -> Iterator[Metric]:
        for each in INSTRUMENTS:
            if isinstance(each, Histogram):
                yield _histogram(each)
            elif isinstance(each, Counter):
                yield _plain(CounterMetricFamily, each, each.values.copy() or ({} if each.labels else {(): 0}))
            elif isinstance(each, Level):
                yield _plain(GaugeMetricFamily, each, {(): each.value})
            elif isinstance(each, Reading) and each in self._readings:
                yield _plain(GaugeMetricFamily, each, self._readings[each])


async def page() -> bytes:
    wanted = [each for each in INSTRUMENTS if isinstance(each, Reading) and each.readers]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(Metrics(dict(zip(wanted, await asyncio.gather(*map(_read, wanted)), strict=True))))
    return await asyncio.to_thread(generate_latest, registry)


async def _read(reading: Reading) -> dict[Labels, float]:
    parts = await asyncio.gather(*map(_ask, reading.readers))
    return {labels: value for part in parts for labels, value in part.items()}


async def _ask(reader: Reader) -> Mapping[Labels, float]:
    """A store that is down leaves a gap in its own gauge, and the rest of the page is served."""
    try:
        async with asyncio.timeout(_PATIENCE):
            return await reader()
    except (LorelogError, TimeoutError):
        return {}


def _plain(
    kind: type[CounterMetricFamily | GaugeMetricFamily], instrument: Instrument, values: Mapping[Labels, float]
) -> Metric:
    family = kind(instrument.name, instrument.description, labels=instrument.labels)
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family


def _histogram(histogram: Histogram) -> Metric:
    family = HistogramMetricFamily(histogram.name, histogram.description, labels=histogram.labels)
    bounds = [*map(floatToGoString, histogram.bounds), "+Inf"]
    for labels, series in histogram.series.copy().items():
        family.add_metric(labels, [*zip(bounds, accumulate(series.counts), strict=True)], series.total)
    return family
