"""The constants that shape behaviour, each with its reason, in one section for each folder.

Settings are in `config`. A constant that sizes a saved array cannot change without a migration.
"""

from streamdetect.core.units import DAY, HOUR, MINUTE

# statistics
LONG_BLOCKS = 7  # with the block being filled, the long window is eight short ones; sizes saved state
WIDENING = 1.2  # of a reservoir's radius in one pass: small, so that thinning merges little more than it must
SPARE_PLACES = 1 / 8  # of a reservoir are free after thinning, so that thinning is rare
FARTHEST_LEFT_OUT = 5.0  # bandwidths; in cross-validation no point counts as further, or one outlier would decide
NARROWEST = 1e-50  # standard deviation; with values within LARGEST, squared distances stay finite
ROUNDING = 1e-12  # the share of a variance that rounding alone can explain

# timing: cadence and silence
GAPS_TO_LEARN = 12  # fewer say too little about a sensor's longest gap to call it silent
VISITS_TO_LEARN = 3  # readings that came after the stream had moved on, unlike the rest of a producer's batch
GAPS_AVERAGED = 500  # enough for a steady third moment, and few enough to follow a new schedule
GAP_MEMORY = 50  # the longest usual gap fades in this many times its length, so that rare ones do not add up
GAP_GROWTH = 2  # one gap may stretch the longest usual gap by this factor only
GAP_CLIP = 3  # times the usual gap, in its moments, so that a few lost messages do not make a sensor irregular
LONGEST_FIRST_GAP = DAY  # the most that an early gap counts: a device that has just started may think that it is 1970
OUTAGES_OF_A_CADENCE = 3  # in quick succession; two are often one fault with a false start between them
SLOWEST_NEW_CADENCE = 7 * DAY  # enough for a monthly report; a usual gap of a year would hide a wrong year
OUTAGES_OF_A_HABIT, OUTAGE_MEMORY = 3, 3 * DAY  # about one a day: nobody would go on reading alerts for those
REST_MARGIN, REST_MEMORY = 3, 30 * DAY  # rests differ much in length, and come in spells
MISSED_REPORTS, SHORTEST_SILENCE = 6, MINUTE  # a few lost messages, or a short break in the network, are routine
IRREGULAR = 1.3  # a metronome gives 1, and reports at random moments 1.5
IRREGULAR_MISSED_REPORTS, IRREGULAR_SILENCE = 20, 3 * DAY  # a sensor that reports on change can rest for a weekend
CATCHING_UP = 2  # times the stream's own pace: the watermark makes up a long move gradually
PATIENCE_GAPS = 2  # longest usual gaps after which a sensor's next reading is no longer waited for

# timing: closed hours
SLOT = 30 * MINUTE  # fine enough for a lunch break; sizes saved state
CLOSING_MARGIN = 2  # slots on either side of a closed one, since nobody opens and closes to the minute
SHORTEST_OPENING = 4 * HOUR  # of reporting before a pause; less is a burst, and the margins would leave nothing of it
LONGEST_NIGHT, LONGEST_WEEKEND = 20 * HOUR, 4 * DAY  # a longer pause says nothing about the time of day, or of the week
MOST_OPEN, MOST_CLOSED = 2, 3  # the bounds of a slot's count: one night's overtime does not open it

# timing: wrong clocks
SUSPECT_GAPS, LEAST_SUSPECT = (
    3,
    HOUR,
)  # a stamp this far ahead waits for the next; zones differ by an hour
FAR_GAPS = 20  # a leap is this many of the sensor's longest usual gaps, which no ordinary loss of messages gives
CLOCK_TOLERANCE = DAY  # a clock that is set to the wrong zone is off by less
LEAST_CLOCK_ERROR = 20 * MINUTE  # and by more than this; a sensor that is less far behind is only slow to arrive
REWIND_AFTER = 10  # readings from before a leap that undo it; fewer may be stragglers
LONGEST_UNCONFIRMED_LEAP = 366 * DAY  # at the end of a stream; a longer one is likelier a wrong year than a pause
LEADER_LOST_AFTER = 10_000  # readings in a row far behind the stream's front; a backlog is mixed with newer ones

# cleaning
LARGEST = 1e100  # values are clipped to this, so that their squares stay finite
COUNTER_RESET_AFTER = 3  # readings below a counter's last total; fewer are a dip that it comes back from
RISES_OF_A_COUNTER, RISES_FOR_EACH_RESET = 50, 200  # before a channel is hinted to be a counter; a slow ramp has fewer

# expectation: machine cycles
CYCLE_SAMPLES = 256  # enough for three cycles of 85 samples; sizes saved state
COARSEST_SAMPLE = 1_024  # readings; then the search starts again, since the machine may have changed
LEAST_CORRELATION = 0.5  # a weaker cycle explains too little to be worth a profile
NEARLY_BEST = 0.85  # multiples of a cycle correlate as well as it does, so the first near the best is taken

# expectation: the kernel density estimate
RESERVOIR_POINTS = 64  # every reading is compared with each; sizes saved state
BANDWIDTH_RULE = 0.26  # times the geometric mean of the channel's deviation and the reservoir's radius
FINEST_RADIUS = 0.01  # deviations; finer detail would spend the points on noise
LIGHTEST_POINT = 0.2  # a lone value is forgotten when its weight falls to this
RESERVOIR_MEMORY = 2.0  # times the Gaussians', since rare values are the point
NARROWING = 0.97  # of the radius at each review while places are free, to win back detail slowly
MODE_READINGS, MODE_SHARE = 8.0, 0.04  # the least readings that make a mode, and their least share
MODE_VALLEY = 0.05  # of a mode's weight may lie between it and another
REVIEWS_BETWEEN_TRIALS = 32  # cross-validation costs as much as hundreds of readings
NARROWEST_TRIAL, WIDEST_TRIAL, TRIAL_STEP = 0.5, 12.0, 1.5  # times the rule, which is on the narrow side

# incidents
CRITICAL = 3.0  # times the limit: far past what a slightly wrong model gives
EVIDENCE_SHOWN = 5  # channels in an alert; more are not read
SMALLEST_SHARE = 0.02  # a channel with less of the evidence is noise

# admission of sensors, in `detector`
ESTABLISHED = 2  # gaps between readings; a name with fewer may be a typing error or a one-off
NEWCOMER_PATIENCE = HOUR  # before such a name may be replaced, so that a slow sensor gets its next reading in
