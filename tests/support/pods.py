"""Stands in for a node: runs a pod's own command, environment and probes as a local process.

Only three things are rewritten. Addresses become loopback ones, mount paths become folders, and the command is found
beside this Python.
"""

import base64
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import httpx

from servers import Server, free_port
from support.chart import of_kind, pod_of


class Pod(Server):
    def __init__(self, name, template, node):
        self.name, self.labels, self.spec, self._node = name, template["metadata"]["labels"], template["spec"], node
        (self.container,) = self.spec["containers"]
        self.ports = defaultdict(free_port)
        """The local port for each of the container's."""
        program, *arguments = self.container["command"] + self.container["args"]
        command = [str(Path(sys.executable).with_name(program)), *arguments]
        super().__init__(node.folder / name, command, lambda _: self.probe("readinessProbe"))

    def port(self, name):
        return self.ports[next(each["containerPort"] for each in self.container["ports"] if each["name"] == name)]

    def probe(self, kind):
        asked = self.container[kind]["httpGet"]
        url = f"http://127.0.0.1:{self.port(asked['port'])}{asked['path']}"
        try:
            return httpx.get(
                url, timeout=self.container[kind]["timeoutSeconds"], trust_env=False, verify=False
            ).is_success
        except httpx.TransportError:
            return False

    def start(self, *, wait=True):
        self._mount()
        self.env = self._environment()
        super().start(wait=wait)

    def run(self):
        """For a pod that ends by itself. Gives what it printed."""
        self._mount()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 170}
        done = subprocess.run(self.command, env=self._environment(), cwd=self.folder, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def _mount(self):
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            folder = self.folder / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            for source in volumes.get(mount["name"], {}).get("projected", {}).get("sources", []):
                for item in source["secret"]["items"]:
                    (folder / item["path"]).write_text(self._node.secret(source["secret"]["name"])[item["key"]])

    def _environment(self):
        own = {}
        for each in self.container["env"]:
            source = each.get("valueFrom", {})
            if reference := source.get("secretKeyRef"):
                data = self._node.secret(reference["name"])
                if reference["key"] in data or not reference["optional"]:
                    own[each["name"]] = data[reference["key"]]
            elif source:
                own[each["name"]] = {"status.podIP": "0.0.0.0"}[source["fieldRef"]["fieldPath"]]
            else:
                own[each["name"]] = self._local(re.sub(r"\$\((\w+)\)", lambda name: own[name[1]], each["value"]))
        outside = {name: value for name, value in os.environ.items() if not re.match("LORELOG_(?!MODEL)", name)}
        return {**outside, **own}

    def _local(self, value):
        if found := re.fullmatch(r"0\.0\.0\.0:(\d+)", value):
            return f"127.0.0.1:{self.ports[int(found[1])]}"
        if found := re.fullmatch(r"([\w-]+)\.[\w-]+\.svc:(\d+)", value):
            return self._node.address(found[1], int(found[2]))
        if any(value.startswith(f"{mount['mountPath']}/") for mount in self.container["volumeMounts"]):
            return f"{self.folder}{value}"
        return value


class Node:
    def __init__(self, folder, objects):
        self.folder, self._objects = folder, objects
        self.pods = [
            Pod(f"{name}-{number}", pod_of(workload), self)
            for name, workload in of_kind(objects, "StatefulSet", "Deployment").items()
            for number in range(workload["spec"]["replicas"])
        ]

    def hook(self, name):
        return Pod(name, pod_of(of_kind(self._objects, "Job", "Pod")[name]), self)

    def secret(self, name):
        data = of_kind(self._objects, "Secret")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def address(self, service, port):
        """Of the first pod that the Service selects."""
        spec = of_kind(self._objects, "Service")[service]["spec"]
        pod = next(pod for pod in self.pods if spec["selector"].items() <= pod.labels.items())
        return f"127.0.0.1:{pod.port(next(each['targetPort'] for each in spec['ports'] if each['port'] == port))}"

    def start(self):
        for pod in self.pods:
            pod.start(wait=False)
        for pod in self.pods:
            pod.wait_ready()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.pods:
            pod.kill()
