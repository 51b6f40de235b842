"""A sample of real runs. tests/benchmarks/bench_context.py goes through all of them."""

import pytest

from support.provider_rules import FORMATS
from support.replays import CacheUse, claude_code_runs, replay, sliding_window, tau_runs


@pytest.mark.parametrize("format", FORMATS)
def test_airline_runs_cut_at_every_message_give_valid_contexts(datasets, format):
    for messages in tau_runs(datasets)[FORMATS.index(format) :: 12]:
        assert replay(messages, format, 4000) == 0


@pytest.mark.parametrize("format", FORMATS)
def test_coding_runs_cut_at_every_message_give_valid_contexts(datasets, format):
    for messages in claude_code_runs(datasets):
        assert replay(messages[:40], format, 32_000) == 0


def test_a_prefix_cache_serves_more_than_it_does_for_a_sliding_window(datasets):
    ours, window = CacheUse(), CacheUse()
    for messages in sorted(tau_runs(datasets), key=len)[-3:]:
        replay(messages, "openai", 6000, ours)
        sliding_window(messages, 6000, window)
    assert ours.served / ours.sent > window.served / window.sent
