"""Imports a made-up ChatGPT export at two sizes, ten times apart, and prints the time and the peak memory.

    python tests/benchmarks/bench_import.py [CONVERSATIONS]

It times storing the sessions. Extraction runs meanwhile, as it does for a user, but is not waited for.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MESSAGES = 20


def conversation(number):
    mapping = {
        str(turn): {
            "parent": str(turn - 1) if turn else None,
            "message": {
                "author": {"role": "assistant" if turn % 2 else "user"},
                "create_time": 1.7e9 + number * 1000 + turn,
                "content": {
                    "parts": ["An answer at some length. " * 80 if turn % 2 else f"What is {number} + {turn}?"]
                },
            },
        }
        for turn in range(MESSAGES)
    }
    return {"id": f"chat-{number}", "mapping": mapping, "current_node": str(MESSAGES - 1)}


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "conversations.json")
        with export.open("w") as file:
            file.writelines(("," if number else "[") + json.dumps(conversation(number)) for number in range(count))
            file.write("]")
        command = [sys.executable, "-m", "lorelog_app", "import", export, "--user", "ana", "--no-wait"]
        for attempt in ("first", "again"):
            began = time.perf_counter()
            process = subprocess.Popen([*command, "--at", Path(folder, "data")], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            took = time.perf_counter() - began
            assert status == 0
            print(
                f"{count:>6} conversations, {export.stat().st_size >> 20:>4} MiB, {attempt}: {took:5.1f} s, "
                f"{count * MESSAGES / took:6.0f} messages/s, {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, "
                f"{usage.ru_maxrss >> 10} MiB at the peak"
            )


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 500
    measure(size)
    measure(10 * size)
