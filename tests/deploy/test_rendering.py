"""What the chart renders and refuses, with no server."""

import dataclasses
import json
import tomllib
import typing

import pytest

from lorelog_app.server import setting_groups
from lorelog_common.settings import variable
from support.chart import CHART, CLUSTERED, ROOT, ToolError, documents, of_kind, pod_of, render, variables

OFF = {"enabled": False}
SET_BY_THE_CHART = {
    *("data", "listen", "health", "http", "advertise", "kafka", "neo4j", "weaviate"),
    *("topic_prefix", "weaviate_prefix", "auth_secret", "auth_secret_file", "auth_jwks", "tls_cert", "tls_key"),
}


def workloads(values, **options):
    return of_kind(render(values, **options), "StatefulSet", "Deployment", "Job", "Pod")


def test_the_chart_has_the_projects_version():
    (chart,) = documents((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_every_variable_that_it_sets_is_a_setting_and_each_pod_gets_only_its_own_credentials():
    reference = {"secret": "given"}
    values = {
        "auth": {"jwks": "https://id.example.com/keys", "issuer": "id", "audience": "lorelog"},
        "kafka": {**CLUSTERED["kafka"], "tls": {"enabled": True, "ca": reference, "cert": reference, "key": reference}},
        "neo4j": {**CLUSTERED["neo4j"], "ca": reference},
        "weaviate": {**CLUSTERED["weaviate"], "ca": reference},
        "gateway": {"allowedOrigins": ["https://app.example.com"]},
    }
    given = {name.removeprefix("lorelog-"): variables(each) for name, each in workloads(values).items()}
    known = {variable(field.name) for group in setting_groups() for field in dataclasses.fields(group)}
    assert set().union(*given.values()) - known == {"POD_IP"}

    def holders(setting):
        return {name for name, own in given.items() if variable(setting) in own}

    assert holders("neo4j_password") == holders("weaviate_api_key") == {"memory", "setup"}
    assert holders("kafka_sasl_password") == holders("kafka_tls_key") == {"session", "memory", "compactor", "setup"}
    assert holders("tls_key") == {"session", "memory", "gateway"}
    assert holders("auth_secret") == given.keys() - {"setup"}


def test_settings_reach_pods_as_text_and_a_components_own_win():
    tricky = 'a: "b" # {{ c }}\n\'d'
    values = {
        **CLUSTERED,
        "settings": {"log_level": "debug", "grace": 0, "llm_model": tricky},
        "secretSettings": {"llm_api_key": {"secret": "llm", "key": "token"}},
        "gateway": {"settings": {"log_level": "error", "http_tls": False}},
    }
    found = workloads(values)
    gateway, session = variables(found["lorelog-gateway"]), variables(found["lorelog-session"])
    assert (gateway["LORELOG_LOG_LEVEL"], gateway["LORELOG_HTTP_TLS"]) == ("error", "false")
    assert [session[variable(name)] for name in values["settings"]] == ["debug", "0", tricky]
    assert "LORELOG_LLM_API_KEY" in variables(found["lorelog-compactor"])


def test_components_can_be_turned_off():
    off = {"memory": OFF, "compactor": OFF}
    clustered = render({"kafka": CLUSTERED["kafka"], **off})
    assert set(of_kind(clustered, "StatefulSet", "Deployment")) == {"lorelog-session", "lorelog-gateway"}
    assert set(of_kind(clustered, "Service")) == {"lorelog-session", "lorelog-gateway", "lorelog-pods"}
    arguments = {name: pod_of(each)["spec"]["containers"][0]["args"] for name, each in workloads(off).items()}
    assert arguments == {"lorelog-embedded": ["session", "gateway"], "lorelog-test": ["test", "session"]}


def test_waiving_tls_leaves_auth_on():
    objects = render({"tls": {"insecurePlaintext": True}})
    given = variables(of_kind(objects, "StatefulSet")["lorelog-embedded"])
    assert [*of_kind(objects, "Secret")] == ["lorelog-auth"]
    assert "LORELOG_AUTH_SECRET" in given and not any("TLS" in name for name in given)


def test_long_release_names_stay_apart_and_fit():
    first, second = (set(workloads(CLUSTERED, release=f"1.{'a' * 50}{last}")) for last in "bc")
    assert not first & second
    assert all(len(name) <= 52 and name[0].isalpha() and "." not in name for name in first)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"sesion": {}}, "sesion"),
        ({"auth": OFF}, "enabled"),
        ({"settings": {"auth_secret": ""}}, "auth_secret"),
        ({"settings": {"idleAfter": 3}}, "idleAfter"),
        ({"settings": {"idle_aftr": 3}}, "idle_aftr"),
        ({"settings": {"idle_after": "banana"}}, "idle_after"),
        (CLUSTERED | {"pod": {"terminationGracePeriodSeconds": 10}}, "must cover"),
        ({"kafka": {"brokers": "kafka://a:9092"}}, "brokers"),
        ({"kafka": CLUSTERED["kafka"]}, "needs neo4j.url and weaviate.url"),
        ({"neo4j": CLUSTERED["neo4j"]}, "needs kafka.brokers"),
        ({"memory": OFF}, "the compactor needs the memory service"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
        ({"auth": {"jwks": "https://id.example.com/keys"}}, "needs auth.audience"),
    ],
)
def test_values_that_cannot_work_are_refused_with_the_cause(values, said):
    with pytest.raises(ToolError, match=said):
        render(values)


def test_the_schema_knows_each_setting_and_which_are_numbers():
    kinds = {name: kind for group in setting_groups() for name, kind in typing.get_type_hints(group).items()}
    definitions = json.loads((CHART / "values.schema.json").read_text())["definitions"]
    names, (numbers,) = definitions["settingName"]["enum"], definitions["settings"]["patternProperties"]
    assert names == sorted(kinds.keys() - SET_BY_THE_CHART)
    numeric = [name for name in names if {kinds[name], *typing.get_args(kinds[name])} & {int, float}]
    assert numbers == f"^({'|'.join(numeric)})$"
