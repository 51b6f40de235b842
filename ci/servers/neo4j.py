"""Neo4j Community, with everything that would call out switched off."""

import secrets
import socket
from pathlib import Path

from servers.install import QUICK_JVM, jars, java, run
from servers.process import Backend, Server, free_port

VERSIONS = {"5": "5.26.30", "2026": "2026.08.1"}


def class_path(version: str = "5") -> str:
    return jars(f"neo4j-{VERSIONS[version]}", [f"org.neo4j:neo4j:{VERSIONS[version]}"])


class Neo4j(Backend):
    def __init__(self, folder: Path, *, version: str = "5") -> None:
        calendar = version != "5"
        jvm = [java(21 if calendar else 17), *QUICK_JVM, "-cp", class_path(version)]
        home = folder.absolute() / "neo4j"
        self._port = free_port()
        address, password = f"127.0.0.1:{self._port}", secrets.token_hex(12)
        settings = {
            "dbms.usage_report.enabled": "false",
            "client.allow_telemetry": "false",
            "server.bolt.telemetry.enabled": "false",
            "server.http.enabled": "false",
            "server.https.enabled": "false",
            "server.default_listen_address": "127.0.0.1",
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": address,
            "server.bolt.advertised_address": address,
            "dbms.security.auth_enabled": "true",
            "server.memory.pagecache.size": "128m",
            "db.tx_log.preallocate": "false",
        }
        if calendar:
            settings |= {
                "dbms.fleet_manager.enabled": "false",
                "server.fleet_discovery.enabled": "false",
                "db.query.default_language": "CYPHER_25",
            }
        conf = home / "conf"
        conf.mkdir(parents=True, exist_ok=True)
        (conf / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        run(
            [*jvm, "org.neo4j.cli.AdminTool", "dbms", "set-initial-password", password],
            env={"NEO4J_HOME": str(home), "NEO4J_CONF": str(conf)},
        )
        main = "org.neo4j.server.Neo4jCommunity" if calendar else "org.neo4j.server.CommunityEntryPoint"
        self.servers = [Server(home, [*jvm, main, f"--home-dir={home}", f"--config-dir={conf}"], self._ready)]
        self.flags = {"neo4j": f"bolt://{address}", "neo4j_password": password}

    def _ready(self, _: Server) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
