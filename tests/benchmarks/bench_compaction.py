"""Times `complete(wait=True)` on short sessions, embedded, beside the time that it takes to record them."""

import statistics
import tempfile
import time

import lorelog

SESSIONS = 40


def main():
    recording, compacting = [], []
    with tempfile.TemporaryDirectory() as folder, lorelog.connect(folder) as client:
        cpu = 0
        for n in range(SESSIONS + 1):
            started = time.perf_counter()
            session = client.session(f"s{n}", user="ana")
            session.append({"role": "user", "content": f"I keep {n + 2} hives of bees. What should I plant?"})
            session.append({"role": "assistant", "content": "Lavender and thyme."})
            recorded = time.perf_counter()
            session.complete(wait=True)
            if n == 0:  # The first loads the model.
                cpu = time.process_time()
            else:
                recording.append(recorded - started)
                compacting.append(time.perf_counter() - recorded)
        cpu = (time.process_time() - cpu) / SESSIONS
    print(f"record: median {statistics.median(recording) * 1000:.1f} ms")
    print(
        f"complete(wait=True): median {statistics.median(compacting) * 1000:.1f} ms, worst {max(compacting) * 1000:.0f}"
    )
    print(f"CPU for both: {cpu * 1000:.1f} ms a session")


if __name__ == "__main__":
    main()
