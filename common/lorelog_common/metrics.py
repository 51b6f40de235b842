"""Every metric. No label names a tenant, a user or a session."""

from lorelog_common.telemetry.instruments import Capped, Counter, Histogram, Level, Reading

_QUICK = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_SLOW = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 21600)
_SIZES = (1, 2, 5, 10, 25, 50, 100, 250, 500, 1000)
_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)

agent_label = Capped(50)

# Every component
READY = Reading("lorelog_component_ready", "1 if the component can do its work, else 0.", "component")
RPCS = Counter("lorelog_rpc_requests_total", "Calls that ended, by status code.", "service", "rpc", "code")
RPC_SECONDS = Histogram(
    "lorelog_rpc_duration_seconds",
    "Time to answer, but for streams and calls that wait.",
    "service",
    "rpc",
    bounds=_QUICK,
)
CONSUMER_LAG = Reading("lorelog_consumer_lag_records", "Records that wait for a consumer group.", "topic", "group")
DEAD_LETTERS = Counter("lorelog_dead_letters_total", "Ranges that were given up on.", "stage")
DEAD_LETTERS.values.update({("compactor",): 0, ("memory",): 0})  # or an alert would miss the first
DEAD_LETTERS_WAITING = Reading("lorelog_dead_letters_waiting", "Dead letters that have not been replayed.")

# The session service
COMMIT_CALLS = Histogram("lorelog_commit_batch_size", "Calls in one commit.", bounds=_SIZES)
COMMIT_SECONDS = Histogram("lorelog_commit_duration_seconds", "Time to make one commit durable.", bounds=_QUICK)
EVENTS = Counter("lorelog_events_total", "Events that were committed.")
WATCHERS = Level("lorelog_watchers", "Watches that are open.")
STALE_READS = Counter("lorelog_stale_reads_total", "Steps that were refused because what they read had gone stale.")
FENCED_WRITES = Counter("lorelog_fenced_writes_total", "Writes that were refused after a takeover or a cancel.")
PARTITIONS = Reading("lorelog_partitions_owned", "Partitions of the log that this replica serves.")
HAND_OFF_AGE = Reading("lorelog_hand_off_oldest_age_seconds", "The age of the oldest hand-off with no answer, or 0.")

# The compactor
COMPACTIONS = Counter("lorelog_compactions_total", "Attempts at a hand-off: done, failed or retry.", "outcome")
HAND_OFF_SECONDS = Histogram("lorelog_hand_off_duration_seconds", "Time from a hand-off to its answer.", bounds=_SLOW)
SCORES = Histogram(
    "lorelog_session_score", "The scores that run from 0 to 1, once per hand-off.", "agent", "score", bounds=_SHARES
)
LOOPS = Histogram("lorelog_session_loops", "Returns with no progress.", "agent", bounds=(0, 1, 2, 5, 10, 25))
GROWTH = Histogram(
    "lorelog_session_state_growth_bytes", "Bytes per turn.", "agent", bounds=[4**power for power in range(4, 11)]
)
FLAGS = Counter("lorelog_session_flags_total", "Hand-offs that an evaluator flagged.", "agent", "score")

# The memory service
MEMORIES = Counter("lorelog_memories_total", "Changes to memories.", "type", "outcome")
INDEX_LAG = Reading("lorelog_index_lag_changes", "Changes to memories that the index has yet to apply.")

# The gateway
HTTP_REQUESTS = Counter("lorelog_http_requests_total", "HTTP requests, by the route's pattern.", "route", "status")
HTTP_SECONDS = Histogram("lorelog_http_duration_seconds", "Time until the response starts.", "route", bounds=_QUICK)
