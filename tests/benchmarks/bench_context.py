"""Measures the context builder.

python tests/benchmarks/bench_context.py age               100,000 events against 1,000; the target is at most 2
python tests/benchmarks/bench_context.py speed DATASETS    a call's time at budgets of 8,000 and 200,000 tokens
python tests/benchmarks/bench_context.py runs DATASETS     every real run, cut at every message, in every shape
python tests/benchmarks/bench_context.py cache DATASETS    the share of tokens that a prefix cache would serve
python tests/benchmarks/bench_context.py tokens DATASETS TOKENIZER...    the estimate over a tokenizer's count
"""

import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import lorelog
from lorelog import formats
from lorelog.formats import tokens
from support.conversations import assistant, calling, result, user
from support.provider_rules import FORMATS
from support.replays import CacheUse, claude_code_runs, replay, sliding_window, tau_runs

ROUNDS = 40


def traffic():
    for number in range(10**9):
        yield user(f"Request {number}: " + "please check the stock of this item and tell me what you find. " * 2)
        yield calling("c1", sku=number)
        yield result("c1", '{"warehouse": "north", "left": 3, "updated": "today"}' * 4)
        yield assistant(f"Answer {number}: " + "there are three left in the northern warehouse. " * 3)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def age():
    with tempfile.TemporaryDirectory() as folder, lorelog.connect(folder) as client:
        sessions = {}
        for size in (1_000, 100_000):
            sessions[size], messages = client.session(str(size), remember=False), traffic()
            sessions[size].append(user("Never order more than ten."), pin=True)
            for _ in range(size // 1000):
                sessions[size].extend(islice(messages, 1000))
        messages = traffic()
        cases = {
            "first build": lambda session: session.context(8000, format="anthropic", preview=True),
            "next turn": lambda session: session.context(8000, format="openai"),
            "resume": lambda session: session.resume(),
        }
        for name, case in cases.items():
            seconds = {size: [] for size in sessions}
            for _ in range(ROUNDS):
                turn = [*islice(messages, 4)]
                for size, session in sessions.items():
                    session.extend(turn)
                    seconds[size].append(timed(lambda session=session, case=case: case(session)))
            small, large = (statistics.median(times) * 1000 for times in seconds.values())
            print(
                f"{name:12} 1,000 events {small:6.2f} ms   100,000 events {large:6.2f} ms   ratio {large / small:.2f}"
            )


def speed(datasets):
    """An agent's loop through two evictions or more. A turn counts if its context is over three quarters full."""
    dialogue = [message for run in tau_runs(Path(datasets)) for message in run if message["role"] != "system"]
    with tempfile.TemporaryDirectory() as folder, lorelog.connect(folder) as client:
        for name, messages in (("tau-bench", cycle(dialogue)), ("one-line messages", traffic())):
            for budget, evictions in ((8000, 20), (200_000, 2)):
                session = client.session(f"{name} {budget}", remember=False)
                taken, evicted = {"turn": [], "eviction": [], "turn after it": []}, False
                while len(taken["turn after it"]) < evictions:
                    turn = [next(messages)]
                    while turn[-1]["role"] == "assistant":
                        turn.append(next(messages))
                    session.extend(turn)
                    start = time.perf_counter()
                    context = session.context(budget, format="anthropic")
                    ms = 1000 * (time.perf_counter() - start)
                    if context.boundary or evicted or context.tokens > 0.75 * budget:
                        taken["eviction" if context.boundary else "turn after it" if evicted else "turn"].append(ms)
                    evicted = bool(context.boundary)
                medians = (f"{case} {statistics.median(times):.1f} ms" for case, times in taken.items())
                print(f"{name}, budget {budget:,}: {', '.join(medians)}")


def runs(datasets):
    for name, found, budget in (("tau-bench", tau_runs, 4000), ("Claude Code", claude_code_runs, 32_000)):
        transcripts = found(Path(datasets))
        for format in FORMATS:
            refused = sum(replay(messages, format, budget) for messages in transcripts)
            cuts = sum(map(len, transcripts))
            print(f"{name}, {format}, budget {budget:,}: {len(transcripts)} runs, {cuts:,} cuts, {refused} over budget")


def cache(datasets):
    for name, found, budgets in (
        ("tau-bench", tau_runs, (4000, 8000)),
        ("Claude Code", claude_code_runs, (8000, 32_000)),
    ):
        transcripts = found(Path(datasets))
        for budget in budgets:
            ours, window = CacheUse(), CacheUse()
            for messages in transcripts:
                replay(messages, "openai", budget, ours)
                sliding_window(messages, budget, window)
            shares = (f"{use.served / use.sent:.1%} of {use.sent:,}" for use in (ours, window))
            print("{}, budget {:,}: lorelog {}, sliding window {}".format(name, budget, *shares))


def token_ratios(datasets, *names):
    from tokenizers import Tokenizer

    tau, coding = (
        [formats.read(m) for run in found(Path(datasets)) for m in run] for found in (tau_runs, claude_code_runs)
    )
    samples = {
        "dialogue": [view.text for view in tau if view.role != "system"],
        "JSON": [output.text for view in tau for output in view.results],
        "code and logs": [output.text for view in coding for output in view.results],
    }
    for name in names:
        tokenizer = Tokenizer.from_pretrained(name)
        for kind, texts in samples.items():
            counted = sum(len(encoding.ids) for encoding in tokenizer.encode_batch(texts))
            print(f"{name}, {kind}: {sum(map(tokens.of_text, texts)) / counted:.2f}")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:] or ["age"]
    {"age": age, "speed": speed, "runs": runs, "cache": cache, "tokens": token_ratios}[command](*arguments)
