"""TLS and SASL, with only the ACLs that docs/topics.md lists."""

import datetime
import ipaddress

import pytest
from click.testing import CliRunner
from confluent_kafka import admin as kafka_admin
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import lorelog
from lorelog.errors import SetupError
from lorelog_app.cli.root import root
from lorelog_common.settings import flag
from lorelog_common.topics.kafka import admin as lorelog_admin
from servers import Kafka
from support.backends import running
from support.deployments import eventually, hosting
from support.model_server import model_server

ACLS = {
    "lorelog": {"TOPIC": ["READ", "WRITE", "DESCRIBE_CONFIGS"], "GROUP": ["READ"]},
    "creator": {"TOPIC": ["CREATE", "DESCRIBE_CONFIGS", "READ"]},
    "groupless": {"TOPIC": ["READ", "WRITE", "DESCRIBE_CONFIGS"]},
    "stranger": {},
}


def self_signed(folder):
    """One certificate serves as the authority, the broker's and the client's."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(hours=1))
        .not_valid_after(now + datetime.timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "cert.pem").write_bytes(certificate)
    (folder / "both.pem").write_bytes(private + certificate)
    return str(folder / "cert.pem"), str(folder / "both.pem")


def topics_command(name, flags):
    return CliRunner().invoke(root, ["topics", name, *(f"{flag(key)}={value}" for key, value in flags.items())])


@pytest.fixture(scope="module")
def flags_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    certificate, both = self_signed(folder)
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # The plain listener, which the broker and this setup use.
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
    }
    with running(Kafka, folder, properties=properties, secure=True) as kafka:
        admin = kafka_admin.AdminClient({"bootstrap.servers": kafka.flags["kafka"]})
        scram = kafka_admin.ScramCredentialInfo(kafka_admin.ScramMechanism.SCRAM_SHA_512, 4096)
        users = [kafka_admin.UserScramCredentialUpsertion(user, scram, f"{user}-password".encode()) for user in ACLS]
        rules = [
            kafka_admin.AclBinding(resource, "lorelog.", "PREFIXED", f"User:{user}", "*", operation, "ALLOW")
            for user, resources in ACLS.items()
            for resource, operations in resources.items()
            for operation in operations
        ]
        for changes in (admin.alter_user_scram_credentials(users), admin.create_acls(rules)):
            for change in changes.values():
                change.result()

        def flags(user):
            tls = {"kafka_tls_ca": certificate, "kafka_tls_cert": both}
            sasl = {"kafka_sasl_user": user, "kafka_sasl_password": f"{user}-password"}
            return {"kafka": kafka.secure_address, "kafka_partitions": 2, **tls, **sasl}

        eventually(lambda: topics_command("create", flags("creator")).exit_code == 0, every=0.5)
        yield flags


def test_everything_works_with_the_documented_acls(tmp_path, flags_of):
    flags = flags_of("lorelog")
    with model_server() as model:
        for folder in ("first", "second"):  # The second fences the first.
            with (
                hosting(tmp_path / folder, llm_url=model.url, llm_model="mock", **flags) as host,
                lorelog.connect(host.address) as client,
            ):
                session = client.session(folder, user="ana")
                session.append({"role": "user", "content": "I keep bees."})
                session.complete(wait=True)
                assert client.memories(user="ana")
                client.forget(session=folder)
                assert client.sessions() == []
    for name in ("check", "lag", "replay"):
        assert topics_command(name, flags).exit_code == 0


@pytest.mark.parametrize(
    ("user", "wrong", "message"),
    [
        ("lorelog", {"kafka_sasl_password": "wrong"}, "Authentication failed.*password"),
        ("lorelog", {"kafka_tls_ca": None}, "certificate verify failed"),
        ("stranger", {}, "TOPIC_AUTHORIZATION_FAILED.*ACLs"),
        ("groupless", {}, "GROUP_AUTHORIZATION_FAILED.*lorelog.session"),
    ],
)
def test_a_refusal_stops_the_start_and_names_its_cause(tmp_path, monkeypatch, flags_of, user, wrong, message):
    if "kafka_tls_ca" in wrong:
        monkeypatch.setattr(lorelog_admin, "START_SECONDS", 3)
    with pytest.raises(SetupError, match=message), hosting(tmp_path, ["session"], **{**flags_of(user), **wrong}):
        pass
