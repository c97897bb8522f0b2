"""How one sensor and each of its channels are watched."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, FiniteFloat, StringConstraints, model_validator

from streamdetect.settings.base import Duration, Section
from streamdetect.settings.expressions import compile_expression

MAX_WINDOW = 4_096

Feature = Literal[
    "value", "change",
    "mean", "spread", "minimum", "maximum", "slope", "count",
    "long_mean", "long_spread", "long_minimum", "long_maximum", "long_slope", "long_count",
]  # fmt: skip
USUAL_FEATURES: tuple[Feature, ...] = ("value", "change", "mean", "spread", "long_mean", "long_spread")
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Percentage = Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+)? ?%$")]
Positive = Annotated[FiniteFloat, Field(gt=0)]
LabelValue = Annotated[str, Field(coerce_numbers_to_str=True, max_length=1_000)]
PositiveDuration = Annotated[Duration, Field(gt=timedelta(0))]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(f'{name!r} is not a time zone; use a name such as "Europe/Berlin"') from None
    return name


def _known_region(code: str) -> str:
    try:
        public_holidays(code, ())
    except NotImplementedError:
        raise ValueError(f'no holidays are known for {code!r}; use a code such as "DE" or "DE-BY", or dates') from None
    return code


def public_holidays(code: str, years: Iterable[int]) -> list[date]:
    from holidays import country_holidays

    country, _, region = code.upper().partition("-")
    return sorted(country_holidays(country, subdiv=region or None, years=years))


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not bounds[0] < bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _arithmetic(text: str) -> str:
    compile_expression(text)
    return text


class TimeWindow(Section):
    """A window in event time, judged each time it moves on."""

    size: PositiveDuration
    """How much time the window spans."""
    step: PositiveDuration | None = None
    """How far it moves each time; by default its whole size."""

    @property
    def stride(self) -> timedelta:
        return self.step or self.size

    @model_validator(mode="after")
    def _whole_steps(self) -> Self:
        if self.size % self.stride or self.size // self.stride > MAX_WINDOW:
            raise ValueError(f"size must be a whole number of steps, and at most {MAX_WINDOW} of them")
        return self


class Maintenance(Section):
    """A stretch in which nothing is alerted or learned: once, between two dates, or daily, between two times."""

    start: datetime | time
    """A date and time, or a time of day. It is in the sensor's `timezone`, unless a date and time names a zone."""
    end: datetime | time
    """The same form as `start`. A time of day before `start` falls on the next day."""
    days: tuple[Weekday, ...] = ()
    """The days on which a recurring stretch starts; by default every day."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if isinstance(self.start, datetime) and isinstance(self.end, datetime):
            if (self.start.tzinfo is None) != (self.end.tzinfo is None):
                raise ValueError("give a zone with both start and end, or with neither")
            if self.end <= self.start or self.days:
                raise ValueError("a single stretch must end after it starts, and takes no days")
        elif isinstance(self.start, datetime) or isinstance(self.end, datetime):
            raise ValueError("start and end must both be dates with times, or both times of day")
        elif self.start.tzinfo or self.end.tzinfo:
            raise ValueError("a time of day takes no zone; it is in the sensor's timezone")
        return self


class ChannelRules(Section):
    """Settings of a channel. Each may also stand on a sensor or under `[defaults]`."""

    direction: Literal["both", "up", "down"] = "both"
    """Which departures from the expected value matter."""
    min_deviation: Annotated[FiniteFloat, Field(ge=0)] | Percentage = 0.0
    """Smaller departures from the expected value are never alerted: in the channel's units, or as in `"5%"`."""
    valid_range: Annotated[tuple[float, float], AfterValidator(_ascending)] | None = None
    """Values outside `[low, high]` are reported as `out_of_range` and never learned."""
    missing_values: Annotated[tuple[FiniteFloat, ...], Field(max_length=8)] = ()
    """Values that mean "no measurement", such as `-200` or `65535`."""
    counter: bool = False
    """The channel only counts up: model its rate per second. Resets and brief dips are not anomalies."""
    transform: Literal["none", "log", "sqrt"] | Annotated[float, Field(gt=0, le=4)] = "none"
    """Model the logarithm, the square root or a power of the value. Alerts stay in the channel's units."""
    wraps_at: Annotated[float, Field(ge=0.001, le=1e12)] | None = None
    """The channel is an angle that starts again here: with `360`, 359 and 1 are two apart."""
    drivers: Annotated[tuple[str, ...], Field(max_length=3)] = ()
    """Up to three channels of the same sensor that explain this one, as wind explains power."""
    features: Annotated[tuple[Feature, ...], Field(min_length=1)] = USUAL_FEATURES
    """What is watched. `long_` features span eight windows. The KDE and the covariance need `value`."""
    bandwidth: Literal["auto", "cv"] | Positive = "auto"
    """The kernel's width: a rule of thumb, cross-validated from time to time, or a number in the units of the
    modelled value, which is after `counter` and `transform`."""
    stuck: bool = True
    """Report the channel when it holds one value, or has none, for far longer than it normally does."""
    ignore: bool = False
    """Do not watch the channel. It can still be a driver, or part of a derived channel."""
    unit: Annotated[str, Field(max_length=40)] | None = None
    """Such as `"kW"`, for alerts and charts. For a `counter`, give the unit of its rate per second."""

    @model_validator(mode="after")
    def _plain_angle(self) -> Self:
        if self.wraps_at and (self.counter or self.transform != "none"):
            raise ValueError("an angle (wraps_at) takes neither counter nor transform")
        return self

    def drivers_of(self, channel: str) -> list[str]:
        """Drivers that are set for a whole sensor explain its other channels."""
        return [] if channel in self.drivers else list(dict.fromkeys(self.drivers))

    @property
    def exponent(self) -> float:
        """The transform as a power, where 0 is the logarithm."""
        return (
            {"none": 1.0, "log": 0.0, "sqrt": 0.5}[self.transform]
            if isinstance(self.transform, str)
            else self.transform
        )


class SensorRules(ChannelRules):
    """Settings of a sensor, under `[defaults]` or `[sensors."pattern"]`."""

    epsilon: Annotated[float, Field(gt=0, lt=1)] = 1e-7
    """The sensitivity: a reading is anomalous when its probability is at most this."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    """For daily and weekly context, and for times saved without a zone."""
    lateness: Duration = timedelta(0)
    """How long to hold readings so that stragglers are put in order."""
    lateness_capacity: Annotated[int, Field(ge=1, le=65_536)] = 256
    """The most readings held for `lateness`; past it the oldest is judged early."""
    window: Annotated[int, Field(ge=2, le=MAX_WINDOW)] | TimeWindow = 12
    """A number of readings, or `{ size = "5m", step = "1m" }` in event time."""
    models: Annotated[tuple[Literal["gaussian", "multivariate", "kde"], ...], Field(min_length=1)] = (
        "gaussian",
        "multivariate",
        "kde",
    )
    """The density models in use."""
    kernel: Literal["gaussian", "epanechnikov"] = "gaussian"
    """The kernel of the density estimate."""
    seasons: tuple[Literal["day", "week"], ...] = ("day", "week")
    """Calendar patterns to learn. Each is used only while it predicts the channel."""
    cycle: Literal["auto", "none"] | PositiveDuration = "auto"
    """The length of a machine cycle, `"auto"` to look for one, or `"none"`."""
    memory: Annotated[int, Field(ge=100, le=10_000_000)] | PositiveDuration = timedelta(days=7)
    """Roughly how much the models remember: a duration, and then at least 3,000 readings, or a number of readings."""
    warm_up: Annotated[int, Field(ge=20, le=10_000_000)] | PositiveDuration = 80
    """What to learn from before the first statistical alert: readings, or a duration with at least 80 of them."""
    min_duration: Duration = timedelta(0)
    """An anomaly must last this long before it opens an incident."""
    hold_off: Annotated[int, Field(ge=1, le=1_000_000)] | PositiveDuration = timedelta(minutes=15)
    """The healthy readings that resolve an incident: a number, or a duration with at least 8 of them. With a duration,
    a long and faint fault needs more: up to half its own length."""
    hold_baseline_after: Annotated[int, Field(ge=0, le=10_000_000)] | PositiveDuration = timedelta(minutes=20)
    """How far into a fault the models stop learning, so that it stays abnormal: readings, or a duration with at least
    3 of them."""
    new_normal_after: Annotated[int, Field(ge=2, le=10_000_000)] | Literal["auto", "never"] | PositiveDuration = "auto"
    """When a lasting change is accepted, and its incident resolved as `new_normal`: readings, or a duration with at
    least 30 of them. `"auto"` is five days, and from one day on a new sensor. A dead sensor is never accepted."""
    holidays: Annotated[str, AfterValidator(_known_region)] | Annotated[tuple[date, ...], Field(max_length=10_000)] = ()
    """Days that are expected to be like Sundays: a country such as `"DE"`, a region such as `"DE-BY"`, or dates."""
    peers: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """The name of a group. Its sensors are judged against each other, channel by channel, whatever their sizes. What
    all of them do together is reported once, under this name, which no sensor may have."""
    silent_after: Literal["auto", "never"] | PositiveDuration = "auto"
    """How long without a reading makes a sensor `silent`: a duration, `"auto"` by its cadence, or `"never"`."""
    maintenance: tuple[Maintenance, ...] = ()
    """A list of [stretches](#an-entry-of-maintenance)."""
    derived: dict[str, Annotated[str, AfterValidator(_arithmetic)]] = Field(default_factory=dict)
    """Extra channels computed from the others, as in `{ cost = "cpu / traffic" }`."""
    labels: Annotated[dict[str, LabelValue], Field(max_length=100)] = Field(default_factory=dict)
    """Copied into each alert, to group and route it, as in `{ site = "north" }`. Those of all tables add up."""


class SensorTable(SensorRules):
    """A sensor's table in the configuration."""

    channels: dict[str, ChannelRules] = Field(default_factory=dict)
    """Settings for the channels that match each name or pattern."""


class Limits(Section):
    """Bounds on what a detector keeps. On Kafka the partitions share them."""

    max_sensors: Annotated[int, Field(ge=1)] = 500_000
    """At this many, a new sensor can only replace a name that was heard once or twice, over an hour ago."""
    max_channels: Annotated[int, Field(ge=1)] = 1_000_000
    """The same bound on the channels of all sensors together. Each takes about 13 KB."""
    idle_expiry: Literal["never"] | PositiveDuration | None = None
    """Forget a sensor once the stream has run this long without it. Unset, it is 90 days on Kafka, else never.

    A channel that has been idle as long is forgotten when its sensor gets a new one.
    """
