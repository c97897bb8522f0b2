"""One real Kafka broker: in a container where a Docker engine answers, otherwise from Apache Kafka's Maven artifacts.

`python -m tests.kafka.broker` runs it on 127.0.0.1:9092 until it is interrupted. `TEST_BROKER=java` rules Docker out.
"""

import argparse
import fcntl
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

# From 4.3.0 on, a broker drops the markers of a transaction whose partitions have no leader: KAFKA-20734.
VERSION = "4.1.2"
USER, PASSWORD = "worker", "test-only-password"

# The broker shares a few cores with whatever it is testing.
_JAVA = ["java", "-Xmx640m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
_ARTIFACTS = [
    ("org.apache.kafka", "kafka_2.13", VERSION),
    ("org.slf4j", "slf4j-api", "1.7.36"),
    ("org.slf4j", "slf4j-simple", "1.7.36"),
]
_PROPERTIES = """
node.id={node}
process.roles=broker,controller
controller.quorum.voters={voters}
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listeners=PLAIN://{bind}:{plain},SECURE://{bind}:{secure},MUTUAL://{bind}:{mutual},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAIN://127.0.0.1:{plain},SECURE://127.0.0.1:{secure},MUTUAL://127.0.0.1:{mutual}
listener.security.protocol.map=PLAIN:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT
log.dirs={data}

ssl.keystore.type=PEM
ssl.keystore.key={key}
ssl.keystore.certificate.chain={certificate}
ssl.truststore.type=PEM
ssl.truststore.certificates={certificate}
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.secure.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;

authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS

default.replication.factor={replicas}
min.insync.replicas={in_sync}
offsets.topic.replication.factor={replicas}
offsets.topic.num.partitions={replicas}
transaction.state.log.replication.factor={replicas}
transaction.state.log.min.isr={in_sync}
transaction.state.log.num.partitions={replicas}

group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=16777216
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
"""


class NoBroker(Exception):
    """This machine cannot run one."""


class Broker:
    """`address` is plain text, `secure_address` wants SASL over TLS, and `mutual_address` a client's certificate.

    One self-signed `certificate` is the authority, the broker's and the client's.
    """

    bind = "127.0.0.1"

    def __init__(self, folder, port=None, node=1):
        self.folder, self.node, self.cluster = Path(folder), node, [self]
        self.folder.mkdir(exist_ok=True)
        self.ports = dict(zip(("plain", "secure", "mutual", "controller"), free_ports(4), strict=True))
        self.ports["plain"] = port or self.ports["plain"]
        self.address = f"127.0.0.1:{self.ports['plain']}"
        self.secure_address = f"127.0.0.1:{self.ports['secure']}"
        self.mutual_address = f"127.0.0.1:{self.ports['mutual']}"
        self.certificate = self.folder / "certificate.pem"
        self.key = self.folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*request.split(), "-keyout", self.key, "-out", self.certificate], check=True, capture_output=True
        )

    def start(self):
        """Start, or start again on the same data, and wait until the broker answers."""
        self.launch()
        self.wait()

    def wait(self):
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200})
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and self.alive():
            with suppress(KafkaException):
                if self.node in admin.list_topics(timeout=1).brokers:
                    return
        raise RuntimeError(f"the broker did not start:\n{self._log()[-4000:]}")

    def _script(self, libraries, folder):
        """A shell script that formats the storage, the first time, and then becomes the broker."""
        properties = _PROPERTIES.format(
            **self.ports,
            node=self.node,
            voters=",".join(f"{each.node}@127.0.0.1:{each.ports['controller']}" for each in self.cluster),
            replicas=len(self.cluster),
            in_sync=len(self.cluster) // 2 + 1,
            bind=self.bind,
            data=f"{folder}/data",
            key=self.key.read_text().replace("\n", " "),
            certificate=self.certificate.read_text().replace("\n", " "),
            security="org.apache.kafka.common.security",
            user=USER,
            password=PASSWORD,
        )
        java = shlex.join([*_JAVA, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{libraries}/*"])
        return f"""
            set -e
            cd {shlex.quote(str(folder))}
            printf %s {shlex.quote(properties)} > server.properties
            [ -d data ] || {java} kafka.tools.StorageTool format -t c3RyZWFtZGV0ZWN0LXRlcw -c server.properties \\
                --add-scram 'SCRAM-SHA-512=[name={USER},password={PASSWORD}]'
            exec {java} kafka.Kafka server.properties
        """


class JavaBroker(Broker):
    process = None

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            script = self._script(libraries(), self.folder)
            self.process = subprocess.Popen(["sh", "-c", script], stdout=log, stderr=log)

    def alive(self):
        return self.process.poll() is None

    def _log(self):
        return (self.folder / "log").read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    close = kill


class ContainerBroker(Broker):
    bind = "0.0.0.0"
    container = None

    def launch(self):
        from testcontainers.core.config import testcontainers_config
        from testcontainers.core.container import DockerContainer

        if self.container:
            self.container.get_wrapped_container().start()
            return
        # Ryuk, the library's cleaner, would publish a port on every address, with the engine's socket behind it.
        testcontainers_config.ryuk_disabled = True
        self.container = DockerContainer(f"apache/kafka:{VERSION}")
        self.container.with_command(["sh", "-c", self._script("/opt/kafka/libs", "/tmp")])
        # `with_bind_ports` takes no address, but `ports` reaches docker-py as it is. Fixed ports outlast a restart.
        for port in (self.ports["plain"], self.ports["secure"], self.ports["mutual"]):
            self.container.ports[str(port)] = ("127.0.0.1", port)
        self.container.start()

    def alive(self):
        wrapped = self.container.get_wrapped_container()
        wrapped.reload()
        return wrapped.status != "exited"

    def _log(self):
        return b"".join(self.container.get_logs()).decode()

    def kill(self):
        self.container.get_wrapped_container().kill()
        self.container.get_wrapped_container().wait()

    def close(self):
        if self.container:
            self.container.stop()


class Cluster:
    """Brokers on Java that replicate everything to each other. `kill` and `start` are for all of them."""

    def __init__(self, folder, size):
        self.brokers = [JavaBroker(Path(folder, str(node)), node=node) for node in range(1, size + 1)]
        for broker in self.brokers:
            broker.cluster = self.brokers
        self.address = ",".join(broker.address for broker in self.brokers)

    def start(self):
        for broker in self.brokers:
            broker.launch()
        for broker in self.brokers:
            broker.wait()

    def kill(self):
        for broker in self.brokers:
            broker.kill()

    close = kill


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running_broker(port=None, size=1):
    """A broker, or a cluster of `size`, with no data. It is gone again after the block."""
    require("openssl")
    with tempfile.TemporaryDirectory(prefix="streamdetect-broker-") as folder, ExitStack() as stack:
        broker = _in_container(folder, port, stack) if size == 1 and _has_local_engine() else None
        if not broker:
            require("java")
            broker = JavaBroker(folder, port) if size == 1 else Cluster(folder, size)
            stack.enter_context(closing(broker)).start()
        yield broker


def _has_local_engine():
    """The loopback address of an engine on another machine is out of reach."""
    if os.environ.get("TEST_BROKER") == "java":
        return False
    from testcontainers.core.docker_client import get_docker_host

    host = urlsplit(get_docker_host() or "unix:///var/run/docker.sock")
    return Path(host.path).exists() if host.scheme == "unix" else host.hostname in ("127.0.0.1", "::1", "localhost")


def _in_container(folder, port, stack):
    from docker.errors import DockerException
    from testcontainers.core.docker_client import DockerClient

    try:
        with ExitStack() as attempt:
            attempt.enter_context(closing(DockerClient(timeout=5).client)).ping()
            broker = attempt.enter_context(closing(ContainerBroker(folder, port)))
            broker.start()
            stack.push(attempt.pop_all())
            return broker
    except (DockerException, OSError, RuntimeError) as error:
        warnings.warn(f"Kafka did not start in a container, so Java runs it: {error}", stacklevel=1)
        return None


def require(tool):
    if not shutil.which(tool):
        raise NoBroker(f"a broker needs openssl, and a Docker engine or Java 17 with Maven; {tool} is not installed")


def libraries():
    """Kafka's jars, fetched once into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamdetect-tests"
    cache.mkdir(parents=True, exist_ok=True)
    jars = cache / f"kafka-{VERSION}"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the tests' processes all ask at once
        if not jars.exists():
            _fetch(jars)
    return jars


def _fetch(jars):
    require("mvn")
    entry = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    with tempfile.TemporaryDirectory(dir=jars.parent) as draft:
        Path(draft, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>broker</artifactId>"
            f"<version>1</version><dependencies>{''.join(entry.format(*each) for each in _ARTIFACTS)}</dependencies>"
            "</project>"
        )
        fetch = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        done = subprocess.run(fetch, cwd=draft, capture_output=True, text=True)
        if done.returncode:
            raise NoBroker(f"Maven could not fetch Kafka {VERSION}: {done.stdout[-500:]}")
        Path(draft, "jars").rename(jars)


def main():
    argparse.ArgumentParser(description="Runs a Kafka broker on 127.0.0.1:9092, until Ctrl-C.").parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        socket.create_server(("127.0.0.1", 9092)).close()
        with suppress(KeyboardInterrupt), running_broker(9092) as broker:
            print(f"Kafka {VERSION} is listening on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
            while broker.alive():
                time.sleep(1)
            sys.exit(broker._log()[-4000:])
    except (NoBroker, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
