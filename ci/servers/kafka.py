"""Kafka in KRaft mode, each broker also a controller."""

import base64
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from servers.install import QUICK_JVM, jars, java, run
from servers.process import Backend, Server, free_port

VERSION = "4.4.0"

QUICK_FAULTS_AND_ERASURE = {
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.retention.check.interval.ms": 1000,
    "log.initial.task.delay.ms": 1000,
}


def class_path() -> str:
    own = [f"org.apache.kafka:{name}:{VERSION}" for name in ("kafka_2.13", "kafka-tools")]
    return jars(f"kafka-{VERSION}", [*own, "org.slf4j:slf4j-simple:1.7.36"])


class Kafka(Backend):
    def __init__(
        self, folder: Path, *, brokers: int = 1, properties: Mapping[str, object] | None = None, secure: bool = False
    ) -> None:
        """With `secure`, each broker also has a SASL_SSL listener, at `secure_address`, for `properties` to set up."""
        jvm = [java(17), *QUICK_JVM, "-cp", class_path()]
        nodes = range(1, brokers + 1)
        plain, control, guarded = ({node: f"127.0.0.1:{free_port()}" for node in nodes} for _ in range(3))
        self.flags = {"kafka": ",".join(plain.values())}
        self.secure_address = ",".join(guarded.values())
        self.servers = []
        for node in nodes:
            home = folder.absolute() / f"kafka-{node}"
            self.servers.append(Server(home, [*jvm, "kafka.Kafka", str(home / "server.properties")], _started))
            listeners = f"PLAINTEXT://{plain[node]},CONTROLLER://{control[node]}"
            settings = {
                "process.roles": "broker,controller",
                "node.id": node,
                "log.dirs": home / "data",
                "controller.quorum.voters": ",".join(f"{n}@{address}" for n, address in control.items()),
                "listeners": listeners + (f",SASL_SSL://{guarded[node]}" if secure else ""),
                "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
                "controller.listener.names": "CONTROLLER",
                "offsets.topic.replication.factor": min(brokers, 3),
                "offsets.topic.num.partitions": 1,
                # A lone broker has no successor, so giving it up sooner would only turn a stall into an outage.
                "broker.session.timeout.ms": 3000 if brokers > 1 else 9000,
                "min.insync.replicas": 2 if brokers >= 3 else 1,
                "auto.create.topics.enable": "false",
                **QUICK_FAULTS_AND_ERASURE,
                **(properties or {}),
            }
            (home / "server.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        formatter = [*jvm, "kafka.tools.StorageTool", "format", "--ignore-formatted", f"--cluster-id={cluster}", "-c"]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: run([*formatter, server.folder / "server.properties"]), self.servers))


def _started(server: Server) -> bool:
    return "Kafka Server started" in server.output()
