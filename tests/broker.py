"""A real Kafka broker on loopback, with a plain listener and one for TLS with SASL."""

import ipaddress
import socket
import subprocess
import time
from contextlib import suppress
from datetime import timedelta

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from study import NOW, ROOT

SCRIPT = ROOT / "scripts" / "kafka" / "broker.sh"


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def self_signed(path):
    """Write a certificate for 127.0.0.1 to `path`, and return its key and itself as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test broker")
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    period = (NOW - timedelta(days=1), NOW + timedelta(days=1))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + path.read_bytes()


class Broker:
    username, password = "nightly", "correct-horse"

    def __init__(self, folder):
        self.folder = folder
        self.port, self.controller, secure = free_ports(3)
        self.servers, self.secure_servers = f"127.0.0.1:{self.port}", f"127.0.0.1:{secure}"
        self.ca_file = folder / "ca.pem"
        (folder / "keystore.pem").write_bytes(self_signed(self.ca_file))
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        (folder / "extra.properties").write_text(
            f"listeners=PLAINTEXT://{self.servers},SASL_SSL://{self.secure_servers},"
            f"CONTROLLER://127.0.0.1:{self.controller}\n"
            f"ssl.keystore.type=PEM\nssl.keystore.location={folder / 'keystore.pem'}\n"
            "sasl.enabled.mechanisms=PLAIN\n"
            f"listener.name.sasl_ssl.plain.sasl.jaas.config={login} "
            f'user_{self.username}="{self.password}";\n'
        )

    def start(self):
        ports = (str(self.port), str(self.controller))
        subprocess.run([SCRIPT, "start", self.folder, *ports], check=True, timeout=180)

    def kill(self):
        process = psutil.Process(int((self.folder / "pid").read_text()))
        process.kill()
        with suppress(psutil.NoSuchProcess):
            while process.num_threads() > 1 or process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.02)

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True, timeout=180)
