"""The chart on a real API server."""

import pytest

from support.chart import CLUSTERED, ToolError, of_kind, secret, variables
from support.pods import Node
from support.rehearsal import rehearse

EXTRAS = {
    "ingress": {"enabled": True, "host": "agents.example.com", "className": "nginx", "tlsSecret": "public"},
    "networkPolicy": {"gatewayClients": [{"namespaceSelector": {}}], "egress": [{"ports": [{"port": 9093}]}]},
    "monitoring": {"dashboard": {"enabled": True}},
    "session": {"autoscaling": {"enabled": True}},
    "memory": {"autoscaling": {"enabled": True}},
    "pod": {"labels": {"team": "no"}, "annotations": {"a": "1"}, "tolerations": [{"operator": "Exists"}]},
}


@pytest.mark.parametrize("values", [{}, CLUSTERED], ids=["embedded", "clustered"])
def test_a_release_installs_upgrades_and_rolls_back_with_the_same_secrets(cluster, values):
    def state():
        objects = cluster.get()
        generated = [of_kind(objects, "Secret")[f"y-lorelog-{name}"]["data"] for name in ("auth", "tls")]
        workloads = of_kind(objects, "StatefulSet", "Deployment").values()
        return generated, {variables(each).get("LORELOG_IDLE_AFTER") for each in workloads}

    cluster.deploy("y", values)  # YAML reads this name as a boolean
    generated, settings = state()
    assert settings == {None}
    cluster.deploy("y", {**values, **EXTRAS, "settings": {"idle_after": 3_000_000}})
    assert state() == (generated, {"3000000"})
    assert len(cluster.hooks("y")) == (2 if values else 1)
    cluster.helm("rollback", "y", "1", "--no-hooks")
    assert state() == (generated, {None})
    assert cluster.get("ingresses,horizontalpodautoscalers") == []

    with pytest.raises(ToolError, match=r"would hide the data.*lorelog copy"):
        cluster.deploy("y", {} if values else CLUSTERED)
    cluster.helm("uninstall", "y", "--no-hooks")
    cluster.deploy("y", values)
    assert state() == (generated, {None})


def test_the_namespace_does_refuse_a_pod_that_breaks_the_standard(cluster):
    cluster.deploy("lorelog", {"tls": {"existingSecret": "given"}})
    (pod,) = cluster.hooks("lorelog")
    pod["spec"]["securityContext"]["runAsUser"] = 0
    with pytest.raises(ToolError, match="violates PodSecurity"):
        cluster.create({**pod, "metadata": {"name": "root"}})


def test_a_second_secret_that_was_added_for_a_rotation_survives_an_upgrade(cluster):
    cluster.deploy("lorelog", {})
    cluster.kubectl("patch", "secret/lorelog-auth", "--patch", '{"stringData": {"second-secret": "the next one"}}')
    cluster.deploy("lorelog", {})
    assert set(of_kind(cluster.get("secrets"), "Secret")["lorelog-auth"]["data"]) == {"secret", "second-secret"}


def test_the_default_pod_serves_with_auth_and_tls_and_passes_the_charts_test(cluster, tmp_path):
    cluster.deploy("lorelog", {})
    with Node(tmp_path, cluster.hooks("lorelog") + cluster.get()) as node:
        assert [pod.name for pod in node.pods] == ["lorelog-embedded-0"]
        rehearse(node, cluster.namespace)


def test_the_clustered_pods_serve_on_real_stores_and_pass_the_charts_test(
    cluster, tmp_path, kafka, neo4j, weaviate, tenant
):
    cluster.create(secret("stores", neo4j=neo4j["neo4j_password"], weaviate=weaviate["weaviate_api_key"]))
    values = {
        "kafka": {"brokers": kafka["kafka"], "topicPrefix": f"{tenant}.", "partitions": 2},
        "neo4j": {"url": neo4j["neo4j"], "password": {"secret": "stores", "key": "neo4j"}},
        "weaviate": {
            "url": weaviate["weaviate"],
            "grpc": weaviate["weaviate_grpc"],
            "apiKey": {"secret": "stores", "key": "weaviate"},
            "prefix": f"T{tenant[:8]}",
        },
        "session": {"replicas": 2},
        **{name: {"replicas": 1} for name in ("memory", "compactor", "gateway")},
    }
    cluster.deploy("lorelog", values)
    with Node(tmp_path, cluster.hooks("lorelog") + cluster.get()) as node:
        said = node.hook("lorelog-setup").run()
        assert f"{tenant}.session.events" in said and "Neo4j's schema is ready" in said
        rehearse(node, cluster.namespace)
