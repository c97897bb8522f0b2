"""The `[kafka]` section."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, StringConstraints, model_validator

from streamdetect.settings.base import Duration, Section

# The worker's own topics are named after the group, so a group's name obeys the rules for topics.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,230}$")]
Timeout = Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=1))]


def _joined(servers: Any) -> Any:
    return ",".join(map(str, servers)) if isinstance(servers, list) else servers


def _dotted(table: Any) -> Any:
    """TOML reads an unquoted `linger.ms = 5` as nested tables. Values become text, which is what a secret holds."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": text for inner, text in _dotted(value).items()}
        else:
            flat[key] = str(value).lower() if isinstance(value, int | float) else value
    return flat


class KafkaSettings(Section):
    """The cluster and the topics."""

    bootstrap_servers: Annotated[str, BeforeValidator(_joined), Field(min_length=1)] = "localhost:9092"
    """Brokers to connect to, separated by commas."""
    group_id: Name = "streamdetect"
    """Workers with the same group share the partitions. Their own topics are named after it."""
    input_topic: Name = "readings"
    """Where readings arrive."""
    alert_topic: Name = "anomalies"
    """Where alerts go."""
    dead_letter_topic: Name | None = None
    """Where unusable messages go; by default `<group_id>.dead-letters`."""
    scores_topic: Name | None = None
    """Where [scores](kafka.md#scores) go. Unset, none are published."""
    scores_interval: Duration = timedelta(minutes=1)
    """Of a channel's scores in this much event time, the first, lowest and highest are sent. `"0s"` sends all."""
    client: Literal["auto", "confluent", "kafka-python"] = "auto"
    """`auto` is `confluent` when that is installed, and `kafka-python` otherwise."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new group begins to read."""
    trust_keys: bool = False
    """Promise that each sensor stays in one partition, whatever the keys are. Only peer groups are checked."""
    rekey_delay: Annotated[Duration, Field(gt=timedelta(0))] = timedelta(seconds=1)
    """How long re-keying waits for a message that was sent earlier to another partition."""
    max_ahead: Duration = timedelta(days=1)
    """A reading dated this far after its Kafka record is a dead letter."""
    quiet_after: Timeout = timedelta(seconds=10)
    """A partition that is quiet for this long, on top of `lateness` and a window's step, has held readings judged."""
    snapshot_interval: Timeout = timedelta(minutes=10)
    """How often each partition's models are saved. A restore replays up to this much input."""
    session_timeout: Timeout = timedelta(seconds=15)
    """How long a dead worker keeps its partitions."""
    max_poll_interval: Timeout = timedelta(minutes=5)
    """How long a worker that is alive but stuck keeps its partitions."""
    transaction_timeout: Timeout = timedelta(seconds=30)
    """How long a dead worker's transaction holds up readers. One partition's snapshot must be sent within it."""
    tls: bool = False
    """Encrypt connections and verify the brokers. Naming a certificate file turns it on too."""
    tls_ca_file: Path | None = None
    """The authorities to trust, in PEM; by default the system's."""
    tls_cert_file: Path | None = None
    """The client's certificate, in PEM, for mutual TLS."""
    tls_key_file: Path | None = None
    """The key of that certificate, in PEM."""
    sasl_mechanism: (
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI", "OAUTHBEARER", "AWS_MSK_IAM"] | None
    ) = None
    """How to log in. `GSSAPI` and `AWS_MSK_IAM` need kafka-python; `OAUTHBEARER` needs confluent-kafka."""
    sasl_username: str | None = None
    """The user, for `PLAIN` and SCRAM."""
    sasl_password: SecretStr | None = None
    """The password. Prefer the variable `STREAMDETECT_KAFKA__SASL_PASSWORD`."""
    sasl_password_file: Path | None = None
    """A file that holds the password. It is read again at each reconnection."""
    properties: Annotated[dict[str, SecretStr], BeforeValidator(_dotted)] = Field(default_factory=dict)
    """Other properties of the client, under its own names, as in `{ "client.rack" = "a" }`."""

    @property
    def dead_letters(self) -> str:
        return self.dead_letter_topic or f"{self.group_id}.dead-letters"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({self.input_topic, self.alert_topic, self.dead_letters, self.scores_topic}) < 4:
            raise ValueError("input_topic, alert_topic, dead_letter_topic and scores_topic must differ")
        if self.max_poll_interval < self.session_timeout:
            raise ValueError("max_poll_interval must be at least session_timeout")
        if self.sasl_mechanism == "AWS_MSK_IAM" and not (self.tls or self.tls_ca_file or self.tls_cert_file):
            raise ValueError("AWS_MSK_IAM needs tls = true")
        password = self.sasl_password or self.sasl_password_file
        if (self.sasl_username or password) and not self.sasl_mechanism:
            raise ValueError("a user or a password needs sasl_mechanism")
        if (self.sasl_mechanism or "").startswith(("PLAIN", "SCRAM")) and not (self.sasl_username and password):
            raise ValueError(f"{self.sasl_mechanism} needs sasl_username, and sasl_password or sasl_password_file")
        return self
