"""Rendering and installing the Helm chart."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

from servers import MissingToolchainError
from servers.kubernetes import tool

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm" / "lorelog"
CLUSTERED = yaml.safe_load((CHART / "values-cluster.yaml").read_text())


class ToolError(Exception):
    pass


def needing(find, *arguments):
    """A tool's path. Without it the test is skipped, or fails in CI."""
    try:
        return find(*arguments)
    except MissingToolchainError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"a tool is missing: {error}")


def run(*command, given=None, **options):
    done = subprocess.run([*map(str, command)], input=given, capture_output=True, text=True, timeout=150, **options)
    if done.returncode:
        raise ToolError(done.stdout + done.stderr)
    return done


def documents(text):
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def render(values=None, release="lorelog"):
    helm = [needing(tool, "helm"), "--kubeconfig", os.devnull, "template", release, CHART, "--namespace", "agents"]
    return documents(run(*helm, "--kube-version", "1.34.0", "--values", "-", given=json.dumps(values or {})).stdout)


def of_kind(objects, *kinds):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] in kinds}


def pod_of(workload):
    return workload["spec"].get("template", workload)


def variables(workload):
    return {each["name"]: each.get("value") for each in pod_of(workload)["spec"]["containers"][0]["env"]}


class Cluster:
    def __init__(self, kubeconfig):
        self.namespace = f"n{uuid.uuid4().hex[:8]}"
        self._where = ["--kubeconfig", kubeconfig, "--namespace", self.namespace]
        self._env = {**os.environ, "KUBECACHEDIR": str(Path(kubeconfig).with_name("cache"))}
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
        )

    def kubectl(self, *arguments, given=None):
        return run(tool("kubectl"), *self._where, *arguments, given=given, env=self._env).stdout

    def helm(self, *arguments, given=None):
        done = run(tool("helm"), *self._where, *arguments, given=given, env=self._env)
        assert "PodSecurity" not in done.stderr
        return done.stdout

    def deploy(self, release, values):
        """Installs or upgrades. With no node to run them, hooks would never end: `hooks` gives them instead."""
        options = ["--install", "--reset-values", "--no-hooks", "--values", "-"]
        return self.helm("upgrade", release, CHART, *options, given=json.dumps(values))

    def hooks(self, release):
        """Creates them, and gives them as the server has stored them."""
        return self.create(*documents(self.helm("get", "hooks", release)))

    def create(self, *objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        options = ["--warnings-as-errors", "--validate=strict", "--filename=-", "--output=yaml"]
        made = self.kubectl("create", *options, given=listed)
        return [item for each in documents(made) for item in each.get("items", [each])]

    def get(self, kinds="statefulsets,deployments,services,secrets"):
        return json.loads(self.kubectl("get", kinds, "--output=json"))["items"]


def secret(name, **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}
