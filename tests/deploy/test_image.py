"""The Dockerfile and the compose file, as far as they can be checked with no container engine."""

import dataclasses
import json
import os
import re
import tomllib

import pytest

from lorelog_app.server import setting_groups
from lorelog_common.settings import variable
from servers.kubernetes import tool
from support.chart import ROOT, ToolError, needing, of_kind, pod_of, render, run

DOCKERFILE = (ROOT / "Dockerfile").read_text()
SETTINGS = {variable(field.name) for group in setting_groups() for field in dataclasses.fields(group)}


def compose(**variables):
    command = [needing(tool, "docker-compose"), "--file", ROOT / "compose.yaml", "config", "--format", "json"]
    return json.loads(run(*command, env={"PATH": os.environ["PATH"], **variables}).stdout)["services"]


def test_the_build_gets_all_that_the_wheel_is_made_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        package.partition("/")[0] for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    }
    let_in = set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert needed | {project["project"]["readme"], "pyproject.toml", "constraints.txt"} <= let_in


def test_the_image_sets_real_settings_and_has_the_charts_user():
    assert set(re.findall(r"LORELOG_\w+", DOCKERFILE)) <= SETTINGS
    context = pod_of(of_kind(render(), "StatefulSet")["lorelog-embedded"])["spec"]["securityContext"]
    assert f"\nUSER {context['runAsUser']}:{context['runAsGroup']}\n" in DOCKERFILE


def test_compose_accepts_the_stack_with_real_settings_and_ports_on_loopback():
    services = compose(LORELOG_AUTH_SECRET="given", STORE_PASSWORD="given")
    own = {name: service for name, service in services.items() if "build" in service}
    assert set(own) == {"session", "memory", "compactor", "gateway"}
    for name, service in own.items():
        assert service["command"] == ["serve", name] and service["environment"].keys() <= SETTINGS
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_compose_has_no_default_secret():
    with pytest.raises(ToolError, match="LORELOG_AUTH_SECRET"):
        compose(STORE_PASSWORD="given")
