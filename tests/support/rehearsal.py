"""What a release must do once its pods run."""

import signal
import ssl

import httpx
import pytest

import lorelog
from lorelog.errors import UnauthenticatedError, UnavailableError
from support.chart import run


def rehearse(node, namespace):
    """For a release called lorelog. Starts it, uses it as its notes say, and stops it."""
    node.start()
    assert all(pod.probe("startupProbe") and pod.probe("livenessProbe") for pod in node.pods)
    assert "recalled" in node.hook("lorelog-test").run()

    first = node.pods[0]
    where = [] if "LORELOG_KAFKA" in first.env else ["--at", first.env["LORELOG_DATA"]]
    assert "compactor" in run(first.command[0], "topics", "lag", *where, env=first.env).stdout
    token, authority = run(first.command[0], "token", env=first.env).stdout.strip(), node.folder / "ca.crt"
    authority.write_text(node.secret("lorelog-tls")["ca.crt"])
    address, tls = node.address("lorelog-session", 7070), lorelog.Tls(authority, server_name="lorelog-session")
    with lorelog.connect(address, token=token, tls=tls) as client:
        for number in range(8):  # on a cluster, some of these belong to another replica
            client.session(f"trip-{number}").append({"role": "user", "content": "Hello"})
    with lorelog.connect(address, tls=tls) as client, pytest.raises(UnauthenticatedError):
        client.sessions()
    with lorelog.connect(address, token=token, timeout=0.3) as client, pytest.raises(UnavailableError):
        client.sessions()

    name = f"lorelog-gateway.{namespace}.svc"
    with httpx.Client(verify=ssl.create_default_context(cafile=authority), trust_env=False, timeout=60) as http:
        answer = http.get(
            f"https://{node.address('lorelog-gateway', 7080)}/v1/sessions",
            headers={"host": name, "authorization": f"Bearer {token}"},
            extensions={"sni_hostname": name},
        )
    assert answer.is_success and "trip-7" in answer.text

    for pod in node.pods:
        process = pod._process
        process.send_signal(signal.SIGTERM)
        assert process.wait(pod.spec["terminationGracePeriodSeconds"]) == 0, pod.output()
