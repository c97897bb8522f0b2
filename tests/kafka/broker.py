"""One real Kafka broker: in a container where a Docker engine answers, otherwise from Apache Kafka's Maven artifacts.

`python -m tests.kafka.broker` runs it on 127.0.0.1:9092 until it is interrupted. `TEST_BROKER=java` rules Docker out.
"""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

# Later releases drop the markers of a transaction whose partitions are without a leader, as in a restart: KAFKA-20734.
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
node.id=1
process.roles=broker,controller
controller.quorum.voters=1@127.0.0.1:{controller}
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

offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1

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

    def __init__(self, folder, port=None):
        self.folder = Path(folder)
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
        self._launch()
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200})
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and self._alive():
            with suppress(KafkaException):
                if admin.list_topics(timeout=1).brokers:
                    return
        raise RuntimeError(f"the broker did not start:\n{self._log()[-4000:]}")

    def _script(self, libraries, folder):
        """A shell script that formats the storage, the first time, and then becomes the broker."""
        properties = _PROPERTIES.format(
            **self.ports,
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

    def _launch(self):
        with (self.folder / "log").open("ab") as log:
            script = self._script(_libraries(), self.folder)
            self.process = subprocess.Popen(["sh", "-c", script], stdout=log, stderr=log)

    def _alive(self):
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

    def _launch(self):
        from testcontainers.core.container import DockerContainer

        if self.container:
            self.container.get_wrapped_container().start()
            return
        container = DockerContainer(f"apache/kafka:{VERSION}")
        container.with_command(["sh", "-c", self._script("/opt/kafka/libs", "/tmp")])
        for port in (self.ports["plain"], self.ports["secure"], self.ports["mutual"]):
            container.with_bind_ports(port, ("127.0.0.1", port))  # fixed, so that a restart keeps the address
        self.container = container.start()

    def _alive(self):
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


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running_broker(port=None):
    """A broker with no data, which is gone again after the block."""
    kind = ContainerBroker if _docker_answers() else JavaBroker
    for tool in ("openssl", "java") if kind is JavaBroker else ("openssl",):
        _require(tool)
    with tempfile.TemporaryDirectory(prefix="streamdetect-broker-") as folder:
        broker = kind(folder, port)
        try:
            broker.start()
            yield broker
        finally:
            broker.close()


def _docker_answers():
    sockets = (Path("/var/run/docker.sock"), Path.home() / ".docker/run/docker.sock")
    if os.environ.get("TEST_BROKER") == "java" or not (os.environ.get("DOCKER_HOST") or any(map(Path.exists, sockets))):
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def _require(tool):
    if not shutil.which(tool):
        raise NoBroker(f"a broker needs openssl, and a Docker engine or Java 17 with Maven; {tool} is not installed")


def _libraries():
    """Kafka's jars, fetched once into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamdetect-tests"
    libraries = cache / f"kafka-{VERSION}"
    if libraries.exists():
        return libraries
    _require("mvn")
    cache.mkdir(parents=True, exist_ok=True)
    entry = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    with tempfile.TemporaryDirectory(dir=cache) as draft:
        Path(draft, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>broker</artifactId>"
            f"<version>1</version><dependencies>{''.join(entry.format(*each) for each in _ARTIFACTS)}</dependencies>"
            "</project>"
        )
        fetch = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        done = subprocess.run(fetch, cwd=draft, capture_output=True, text=True)
        if done.returncode:
            raise NoBroker(f"Maven could not fetch Kafka {VERSION}: {done.stdout[-500:]}")
        with suppress(OSError):  # another run got there first
            Path(draft, "jars").rename(libraries)
    return libraries


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        socket.create_server(("127.0.0.1", 9092)).close()
        with suppress(KeyboardInterrupt), running_broker(9092) as broker:
            print(f"Kafka {VERSION} is listening on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
            while broker._alive():
                time.sleep(1)
            sys.exit(broker._log()[-4000:])
    except (NoBroker, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
