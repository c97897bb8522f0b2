"""The settings, as the core reads them. Times are microseconds."""

from streamdetect.core.jit import record

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
NEVER = 2**61
LAST_TIME = 2**53  # the year 2255; floats hold every time up to it exactly
LONGEST_RUN = NEVER // 64  # of the stream's clock, so that no deadline that is counted from it reaches NEVER
AUTO = -1

# Rows of a table that all sensors share.
ROWS = record(first="i8", end="i8")
SPAN = record(start="i8", value="i8")
INSTRUCTION = record(operation="i8", name="i8", number="f8")

SENSOR_RULES = record(
    lateness="i8",
    capacity="i8",  # of the queue of held readings
    panes="i8",  # in the short window
    stride="i8",  # of an event-time window; 0 when windows count readings
    memory="f8",
    warm_up="i8",
    min_duration="i8",
    hold_off="i8",
    hold_baseline_after="i8",
    new_normal_after="i8",
    silent_after="i8",
    idle_expiry="i8",
    cycle="i8",
    epanechnikov="?",
    multivariate="?",
    daily="?",
    weekly="?",
    offsets=ROWS,  # from each start on, the zone's offset from UTC
    pauses=ROWS,  # from each start on, whether there is maintenance
    weekly_pauses=ROWS,  # the same, by local time of the week
)

CHANNEL_RULES = record(
    views="i8",  # a bit for each view in use
    features="i8",  # how many have to be computed for them
    direction="f8",  # 1 up, -1 down, 0 both
    min_deviation="f8",
    min_fraction="f8",
    lowest="f8",
    highest="f8",
    exponent="f8",  # of the transform; 0 is the logarithm
    bandwidth="f8",  # 0 unless it is fixed
    cross_validate="?",
    counter="?",
    stuck="?",
    ignore="?",
    missing_count="i8",
    missing=("f8", 8),
    program=ROWS,  # of a derived channel
)
