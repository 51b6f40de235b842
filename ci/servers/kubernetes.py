"""A Kubernetes API server with no nodes, and the tools that check the chart, from conda-forge."""

import http.client
import json
import secrets
import shutil
import ssl
from contextlib import closing
from pathlib import Path

from servers.install import cached, on_path, run
from servers.process import Backend, Server, StackError, free_port

PACKAGES = (
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "kubernetes-helm=4.2",
    "etcd",
    "prometheus",
    "docker-compose",
)


def tool(name: str) -> str:
    """The path of `helm`, `kubectl`, `docker-compose` or a server."""

    def build(folder: Path) -> None:
        create = [on_path("micromamba", "micromamba"), "create", "--yes", "--quiet", "--prefix", str(folder / "env")]
        run([*create, "--override-channels", "--channel", "conda-forge", *PACKAGES])

    return str(cached("kubernetes-1.34", build) / "env" / "bin" / name)


def promtool() -> str:
    """conda-forge's Prometheus lacks it. Debian's package is only unpacked, since installing it starts a server."""

    def build(folder: Path) -> None:
        apt = on_path("apt-get", "promtool, or run this on Debian")
        try:
            run([apt, "download", "prometheus"], cwd=folder)
        except StackError:  # the lists are missing or old
            run([apt, "update", "-qq"])
            run([apt, "download", "prometheus"], cwd=folder)
        (package,) = folder.glob("*.deb")
        run(["dpkg-deb", "--extract", package, folder])
        package.unlink()

    return shutil.which("promtool") or str(cached("promtool", build) / "usr" / "bin" / "promtool")


def install() -> None:
    tool("helm")
    promtool()


class Kubernetes(Backend):
    """It validates, defaults, admits and stores objects. Nothing acts on them, so no pod ever runs."""

    def __init__(self, folder: Path) -> None:
        home = folder.absolute()
        self._port, self._token = free_port(), secrets.token_hex(16)
        address, store, peers = (f"127.0.0.1:{port}" for port in (self._port, free_port(), free_port()))
        etcd = {
            "data-dir": "data",
            "listen-client-urls": f"http://{store}",
            "advertise-client-urls": f"http://{store}",
            "listen-peer-urls": f"http://{peers}",
            "initial-advertise-peer-urls": f"http://{peers}",
            "initial-cluster": f"default=http://{peers}",
        }
        api = {
            "etcd-servers": f"http://{store}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "cert-dir": "certs",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-key-file": "accounts.key",
            "service-account-signing-key-file": "accounts.key",
            "service-account-issuer": f"https://{address}",
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        self.servers = [
            Server(home / name, [tool(name), *(f"--{flag}={value}" for flag, value in flags.items())], ready)
            for name, flags, ready in (("etcd", etcd, lambda _: True), ("kube-apiserver", api, self._ready))
        ]
        own = self.servers[1].folder
        (own / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        run([on_path("openssl", "OpenSSL"), "genrsa", "-out", own / "accounts.key", "2048"])
        self._certificate = own / "certs" / "apiserver.crt"
        cluster = {"server": f"https://{address}", "certificate-authority": str(self._certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        (home / "kubeconfig").touch(0o600)
        (home / "kubeconfig").write_text(json.dumps(config))
        self.flags = {"kubeconfig": str(home / "kubeconfig")}

    def _ready(self, _: Server) -> bool:
        try:
            trust = ssl.create_default_context(cafile=self._certificate)
            with closing(http.client.HTTPSConnection("127.0.0.1", self._port, timeout=5, context=trust)) as connection:
                connection.request("GET", "/readyz", headers={"Authorization": f"Bearer {self._token}"})
                return connection.getresponse().status == 200
        except OSError:
            return False
