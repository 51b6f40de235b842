"""The alerts and the dashboard, against promtool and a real server's metrics."""

import json
import re

import httpx
import pytest

import lorelog.aio
from lorelog_app.bench import Bench, Plan
from servers import free_port
from servers.kubernetes import promtool
from support.chart import ROOT, needing, of_kind, render, run
from support.deployments import until
from support.fleet import embedded

SERIES = 'namespace="agents",job="lorelog-pods",instance="a"'
HEALTHY = {
    "up": "1+0x40",
    'lorelog_component_ready component="session"': "1+0x40",
    'lorelog_rpc_requests_total service="session",code="OK"': "0+600x40",
    'lorelog_rpc_requests_total service="session",code="UNAVAILABLE"': "0+6x40",
    'lorelog_rpc_duration_seconds_bucket rpc="Append",le="0.25"': "0+600x40",
    'lorelog_rpc_duration_seconds_bucket rpc="Append",le="1"': "0+600x40",
    'lorelog_rpc_duration_seconds_bucket rpc="Append",le="+Inf"': "0+600x40",
    "lorelog_hand_off_oldest_age_seconds": "5+0x40",
    "lorelog_dead_letters_waiting": "0+0x40",
    "lorelog_index_lag_changes": "3+0x40",
}
TROUBLES = [
    ("up", "0+0x40", ["Down", "ReplicaNotReady"]),
    ('lorelog_component_ready component="session"', "0+0x40", ["ComponentUnavailable", "ReplicaNotReady"]),
    ('lorelog_rpc_requests_total service="session",code="UNAVAILABLE"', "0+100x40", ["CallsFailing"]),
    ('lorelog_rpc_duration_seconds_bucket rpc="Append",le="0.25"', "0+300x40", ["SlowCalls"]),
    ("lorelog_hand_off_oldest_age_seconds", "0+60x40", ["CompactionBehind"]),
    ("lorelog_dead_letters_waiting", "1+0x40", ["DeadLetters"]),
    ("lorelog_index_lag_changes", "0+50x40", ["IndexBehind"]),
]


@pytest.fixture(scope="module")
def objects():
    return render({"monitoring": {name: {"enabled": True} for name in ("serviceMonitor", "rules", "dashboard")}})


@pytest.fixture
def rules(objects):
    return of_kind(objects, "PrometheusRule")["lorelog-alerts"]["spec"]


@pytest.fixture
def queries(objects):
    panels = json.loads(of_kind(objects, "ConfigMap")["lorelog-dashboard"]["data"]["lorelog.json"])["panels"]
    return [target["expr"].replace("$__rate_interval", "1m") for each in panels for target in each.get("targets", [])]


def test_promtool_accepts_the_rules_and_the_dashboards_queries(rules, queries, tmp_path):
    panels = {"name": "panels", "rules": [{"record": f"panel{n}", "expr": each} for n, each in enumerate(queries)]}
    (tmp_path / "rules").write_text(json.dumps({"groups": [*rules["groups"], panels]}))
    assert "SUCCESS" in run(needing(promtool), "check", "rules", tmp_path / "rules").stdout


def test_each_alert_fires_for_its_own_trouble_and_is_in_the_manual(rules, tmp_path):
    def case(series, alerts):
        named = {
            f"{name}{{{SERIES},{labels}}}": series[key] for key in series for name, _, labels in [key.partition(" ")]
        }
        firing = [{"labels": f'{{alertname="Lorelog{alert}"}}', "value": 1} for alert in alerts]
        asked = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in named.items()],
            "promql_expr_test": [{"expr": asked, "eval_time": "35m", "exp_samples": firing}],
        }

    cases = [case(HEALTHY, []), *(case({**HEALTHY, key: values}, alerts) for key, values, alerts in TROUBLES)]
    (tmp_path / "rules").write_text(json.dumps(rules))
    (tmp_path / "cases").write_text(json.dumps({"rule_files": ["rules"], "tests": cases}))
    run(needing(promtool), "test", "rules", tmp_path / "cases")
    alerts = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert alerts == {f"Lorelog{alert}" for _, _, alerts in TROUBLES for alert in alerts}
    assert alerts == set(re.findall(r"`(Lorelog\w+)`", (ROOT / "docs" / "operations.md").read_text()))


def test_the_monitor_selects_the_service_that_the_rules_expect(objects):
    monitor, service = (of_kind(objects, kind)["lorelog-pods"] for kind in ("ServiceMonitor", "Service"))
    wanted = monitor["spec"]["selector"]["matchLabels"].items()
    assert [each for each in of_kind(objects, "Service").values() if wanted <= each["metadata"]["labels"].items()] == [
        service
    ]
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


async def test_a_server_has_every_metric_and_label_that_they_use(rules, queries, tmp_path):
    gateway = f"127.0.0.1:{free_port()}"
    async with (
        embedded(tmp_path, {"http": gateway}) as fleet,
        lorelog.aio.connect(fleet.address) as client,
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
    ):
        await Bench(client, Plan(rate=10, seconds=0.2, users=1, keep=True)).run()
        await http.get(f"http://{gateway}/v1/sessions")

        async def with_late_counts():
            """These two are counted after the client has its answer."""
            page = (await http.get(f"http://{fleet.memory.health}/metrics")).text
            return "\nlorelog_memories_total{" in page and "\nlorelog_compactions_total{" in page and page

        served = await until(with_late_counts)
    samples = re.findall(r"^(\w+)(\{.*\})? ", served, re.MULTILINE)
    for query in [*queries, *(rule["expr"] for rule in rules["groups"][0]["rules"])]:
        used = set(re.findall(r"(\w+)\{", query)) - {"up"}
        assert used <= {name for name, _ in samples}, query
        labels = {label for name, text in samples if name in used for label in re.findall(r'(\w+)="', text)}
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        assert {*grouped, *re.findall(r'(\w+)[=!]=?~?"', query)} <= labels | {"namespace", "job"}, query
