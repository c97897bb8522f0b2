"""The constants that shape behaviour, each with its reason, in one section for each folder.

Settings are in `config`. A constant that sizes a saved array cannot change without a migration.
"""

from streamdetect.core.units import DAY, HOUR, MINUTE

# statistics
LONG_BLOCKS = 7  # with the block being filled, the long window is eight short ones; sizes saved state
LONG_WINDOW = LONG_BLOCKS + 1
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
STUCK_READINGS, SHORTEST_STUCK = 30, 25 * MINUTE  # shorter holds are routine in coarse or compressed signals
STUCK_FACTOR, CHANGES_TO_LEARN = 10, 50  # times the longest usual hold, which fewer changes say too little of
HOLD_FADING, EXCUSE_FADING = 5_000, 500  # changes, of which one a minute counts
SHORTEST_ABSENCE = HOUR  # of one channel; a probe that is cleaned or restarted is back sooner
EXCUSE_GROWTH = 1.5  # holds that are too long excuse the next only if they come often

# expectation: a channel's own time
SPACINGS_AVERAGED, SPACING_GROWTH = 32, 8  # a new cadence is soon followed, but one outage is none
LONGEST_CREDIT = 4  # usual spacings that one reading may stand for
TICK, TICK_READINGS = 9.0 * MINUTE, 13  # the count is prime, so that it does not fall in step with a cycle
BLOCK, LONGEST_BLOCK = 32, 30 * MINUTE  # both pass between reviews, so that one excursion is one peak at any cadence
YOUNG_BLOCK = 1 / 16  # of its age, for a model that still changes fast
MOST_MEMORY = 5e6  # readings; the reservoir counts in single precision
INDEPENDENT_AFTER = 1.0 * MINUTE  # readings of a smooth signal that are closer say little that is new
FIRST_DAYS, FIRST_WEEKS = 2 * DAY, 21 * DAY  # in which a machine shows its modes, and its weekends
# The least readings that go with a duration in the settings.
LEAST_READINGS = {"memory": 3_000, "warm_up": 80, "hold_off": 8, "hold_baseline_after": 3, "new_normal_after": 30}

# expectation: the first values, and the finest step
INITIAL_SAMPLES, TRIMMED = 16, 2  # values, and those at each end that are moved inwards; sizes saved state
CODE_DISTANCE = 100.0  # times the range of the closest half of them; a value further out is an error code
CODE_SIZE = 10.0  # times the values after it; so is a constant that a channel starts with
STEPS_TO_LEARN, LEVEL_SHARE = 4, 0.002  # until it has taken that many steps, a channel's noise is this share of it
STEP_SHARE = 0.3  # rounding to a step adds noise of 0.29 steps
FLOAT_NOISE, TINY = 1e-14, 1e-30
NEGLIGIBLE = 1e-7  # of a channel's range; a smaller step comes from rounding in a sum or a difference
WIDEST, FARTHEST = 1e30, 1e6  # a level and a distance; levels are kept in single precision

# expectation: features and their Gaussians
CLIP_AT = 8.0  # deviations; a wilder value enters windows and contexts as this, so an error code soon passes
LEARNING_CLIP, UNCLIPPED = 3.4, 16  # deviations that a sample counts as at most, once there are that many
LEVEL_RATE, MAX_PULL = 0.15, 4.0  # of the forecast, and the deviations by which one value may pull it
SHIFTED_AFTER = 6  # values in a row out of its reach on one side, after which it jumps
LEAST_CHANGE, LEAST_SPREAD = 0.02, 0.01  # of the channel's deviation; a signal with no noise still has corners
LONG_GAP = 2.0  # usual spacings, from which a change is judged by the time that passed
CALM = 2.0  # deviations; a departure is taken to begin when its windows pass this

# expectation: contexts
DAY_BINS, WEEK_BINS, CYCLE_BINS = 96, 168, 64  # these size saved state
DAYS_REMEMBERED, WEEKS_REMEMBERED, SPREAD_VISITS = 10.0, 4.0, 12.0  # visits; a spread takes more than a level
YOUNG_VISITS = 2  # a bin with fewer learns whatever it sees
BIN_CLIP = 5.0  # spreads by which one visit may pull a bin
POOL_SHARE, YOUNG_POOL = 0.05, 2.0  # of all bins' variance that each gets, and more over its squared visits
PLAIN_SHARE = 0.002  # of the channel's whole variance: no context is trusted beyond it
JITTER = 0.25  # of the squared step to the next bin
CLOCK_DOUBT = 0.8  # of the step to the level an hour away, when the clocks change: the sun and UTC do not
ADOPTED_DOUBT = 0.5  # of an accepted change, added to each bin's spread
CONTEST_MEMORY, TICKS_TO_TRUST = 14.0 * DAY, 24  # two weekends, and enough tests to be no fluke
FAIR_TEST = 0.9  # of a day or a week, since contexts gain more at some hours than at others
LEAST_GAIN, CURVE_GAIN = 0.1, 0.7  # log likelihood; a guessed relation has to halve the spread
MODES_WORTH = 0.75  # of their gain: a schedule that explains nearly as much also knows when each mode is due
MOST_GAIN, POOL_CLIP, SWITCH_MARGIN = 4.0, 4.0, 0.05

# expectation: working modes
MODES = 4  # sizes saved state; more levels than this are no modes but steps
MODE_READINGS, MODE_SHARE = 8.0, 0.04  # the least readings that make a mode, and their least share
DENSE_POINT = 0.003  # of all weight; lighter points are the ramps between modes
VALLEY_RADII, VALLEY_SPREADS = 5.0, 3.0  # the least width of a valley
MODE_REACH = 4.5  # spreads within which a value belongs to a mode
ENTRIES_TO_TRUST = 2  # a level that the channel has not come back to may be a fault
REVIEWS_BETWEEN_MODES = 4
EPISODE_WEIGHT = 0.25  # of a value in the reservoir

# expectation: curves along drivers, peers or a partner
DRIVERS, INPUTS, KNOTS = 3, 4, 20  # the last input is for peers; these size saved state
CURVE_MEMORY, SETTLED_KNOT = 30.0 * DAY, 20.0
CURVE_CLIP = 2.3  # spreads; tight, since a machine that often stops would drag its curve down
CURVE_POOL_SHARE, REFERENCE_SHARE = 0.01, 1e-5  # of the variance of all misses, and of the channel
LEAST_REMAINDER = 0.5  # a season may narrow the band that drivers give to this share
EXTRAPOLATION_DOUBT = 0.5  # of the rise that a perfect relation would have
SPOILED = 10.0  # times the channel's own deviation, as the usual miss of its curves
USELESS_BAND = 100.0  # times all that the channel shows; a signal that gives so wide a band is itself at fault
RANGE_MARGIN = 0.1  # so that knots are seldom laid out again
INPUT_CLIP, WILD_INPUT = 4.0, 12.0  # deviations from which a signal teaches less, and nothing
FRESH_DRIVER = 1.5  # of its own intervals for which a driver's value holds
REFERENCE_LOST_AFTER = 3 * DAY  # without its drivers or peers; then a channel learns its own seasons again
MOST_PARTNERED = 8.0  # channels; among more, some pair fits by chance
LEAST_PARTNER, BETTER_PARTNER = 0.6, 0.05  # correlations

# expectation: peers
LEAST_PEERS = 3  # of two that differ, nobody can tell which is wrong
KEPT_OF_A_ROUND, BOARD_PLACES = 21.0, 96  # their median has a quarter of one member's noise; sizes saved state
ROUND, SAME_MOMENT = 0.6, 0.05  # of a member's spacing: values that are compared, and times with one consensus

# expectation: machine cycles
CYCLE_SAMPLES = 256  # enough for three cycles of 85 samples; sizes saved state
COARSEST_SAMPLE = 1_024  # readings; then the search starts again, since the machine may have changed
LEAST_CORRELATION = 0.5  # a weaker cycle explains too little to be worth a profile
NEARLY_BEST = 0.85  # multiples of a cycle correlate as well as it does, so the first near the best is taken
SAME_CYCLE, NEAR_CYCLE = 0.0005, 0.02  # shares of its length

# expectation: the kernel density estimate
RESERVOIR_POINTS = 64  # every reading is compared with each; sizes saved state
BANDWIDTH_RULE = 0.26  # times the geometric mean of the channel's deviation and the reservoir's radius
FINEST_RADIUS = 0.01  # deviations; finer detail would spend the points on noise
LIGHTEST_POINT = 0.2  # a lone value is forgotten when its weight falls to this
RESERVOIR_MEMORY = 2.0  # times the Gaussians', since rare values are the point
NARROWING = 0.97  # of the radius at each review while places are free, to win back detail slowly
YOUNG_RADIUS = 6.0  # deviations, over the number of values: a few values leave wide gaps by chance
REVIEWS_BETWEEN_TRIALS = 32  # cross-validation costs as much as hundreds of readings
NARROWEST_TRIAL, WIDEST_TRIAL, TRIAL_STEP = 0.5, 12.0, 1.5  # times the rule, which is on the narrow side

# evidence: the views' own constants are in `evidence/views.py`
REFERENCE, KNEE = 5.327, 4.56  # the strengths of the probabilities 1e-7 and 5e-6
PEAKS, LOWEST_PEAK = 6, 2.5  # for each view and side, which sizes saved state; and in deviations
PEAK_FADING = 35.0 * DAY  # besides each view's fading by readings
TAIL_STEP = 0.85  # of a view's isolation, as logarithms: a peak that passes the ordinary tail by less is part of it
CAUTION_STEP, MOST_CAUTION = 0.1, 0.6  # times the logarithm of the number of channels
CAUTION_FADING = 40_000.0  # readings, of which one a minute counts
CONFIRMED = 3.0  # a long window counts up to this many times the short one, so it does not report what is over
EXPLAINED = 1.5  # a change counts up to this many times the departure from its context
CLEARER = 2.0  # times the value's strength, from which its change is the better explanation
FAR_OUT = 3.0  # deviations; nearer values could not alarm through their density, which is costly
NOISE_BELOW_ZERO = 0.03  # of its highest value; a channel that goes no further down gets no band that does
FAR_SIDE = 5.0  # deviations the unwanted way, after which the way back is unwanted too

# evidence: the residual over time
SCALE_TIMES = (20.0 * MINUTE, 6.0 * HOUR)
SCALE_RATES = (0.2, 0.08)  # the most that one reading counts
RESIDUAL_CLIP = 8.0  # so that one spike is no shift
LEAST_RESIDUAL, LEAST_SHIFT = 0.8, 0.15  # deviations, in spreads; a smaller shift is real, but of no use to know
SHIFT_NOISE = 1.0  # times what independent residuals would give: quiet nights must not narrow the days
RESIDUAL_PRIOR, SCALE_PRIOR = 48.0, 2.0  # what the first guess counts for, in readings and in lengths of the scale
SHIFT_MEMORY = 4.0  # times `memory`, since averages say something new so seldom

# evidence: states that last
DWELLS_TO_LEARN, DWELLS_AVERAGED, DWELL_FADING = 10.0, 100.0, 120.0 * DAY
FLICKER = 0.05  # of the longest stay; a shorter one, as at dawn, says nothing of how stays vary
SHORTEST_DWELL = 6.0  # readings
DWELL_MARGIN, LEAST_DWELL_MARGIN, MOST_DWELL_MARGIN = 2.5, 0.35, 2.3  # deviations, and the logarithm of a factor
SCHEDULED = 1.0  # spreads; a state that the calendar expects so well cannot be too long
NOTHING, RUNNING = 0.01, 2.2  # of the expected level, and that level in spreads
STOPPED_READINGS, STOPPED_AFTER = 3.0, 20.0 * MINUTE
USUAL_STOPS, STOP_FADING = 0.04, 60.0 * DAY  # the share of the time in which stops begin, for a machine that just does

# evidence: drift
WEEK_DAYS, DAYS_TO_LEARN, DRIFT_MEMORY = 7, 7, 60.0
LEAST_DAILY_NOISE, DRIFT_CLIP = 0.15, 4.0  # spreads, and times the noise
DAYS_AGREEING, AGREEING_SHARE = 6, 0.1  # of a week have to show that share of it, in two weeks; holidays move fewer
DRIFTING = 5.0  # times the noise; from here the days of an episode count too

# evidence: a sensor's channels together
SURPRISE_TAIL, SURPRISE_RATE = 8.0, 0.35  # degrees of freedom, and the weight of a reading
JOINT_CLIP = 1.8  # deviations; these features come in bursts, which would otherwise widen their Gaussians
LEAST_JOINT_DEVIATION = 0.01
LEAST_INNOVATION = 1e-3  # of a channel's variance, however well the others predict it
WILDEST, FARTHEST_STANDARDISED = 4.0, 30.0  # standardised values, when they are learned and when they are judged
BEYOND_OWN = 2.5  # times the squared distance of one channel alone; less breaks no relation
RELATION_SKEW = 1.0  # over the number of channels, raises the threshold: a mean of few squares has a long tail
AGREEMENT_SKEW = 4.5  # the same; a few channels often jump together, as when a probe is cleaned
JOINT_INDEPENDENCE = 0.1  # the least share of fast readings that say something new
WIDE = 24  # channels; the covariance of more is learned from a sample of the readings, since that costs their square
SUSPECTS = 8  # channels that may be blamed for a broken relation; each costs as much as a score
COVARIANCE_WARM_UP = 32  # readings, and two more for each channel, before the covariance is of use

# incidents: recovery
LEAST_FAULT, FIT_CLIP, FIT_MEMORY = 0.5, 12.0, 200.0  # spreads, spreads and readings
HEALTHY_SHARE, LEAST_HEALTHY, MOST_HEALTHY = 0.45, 0.5, 2.5  # of the fault, and in spreads: a healthy reading is nearer
TELLING_SHARE, TELLING = 0.35, 5.0  # a reading tells if the fault would show this share of its size, up to that
BRIEF_FAULT = 3.0  # readings; after fewer, any reading tells
STILL_ABNORMAL = 0.6  # of the limit, so that an episode does not end at the first dip
CALM_SHARE, LONGEST_CALM, CLEAR_FAULT = 0.3, 1.0 * DAY, 3.0  # of the fault's length; less from this many spreads

# incidents: a new normal
NEW_NORMAL_AFTER, SOONEST_NEW_NORMAL, YOUNG_NEW_NORMAL = 5 * DAY, 1.0 * DAY, 3.0  # the last is times the model's age
ADOPTION_MEMORY, ADOPTED_READINGS = 0.5 * DAY, 30  # what its level is taken from, and the least for that
UNRECOGNISABLE = 300.0  # deviations; after a greater change nothing that was learned still holds
RETURN_SPREADS, RETURN_SHARE, RETURN_READINGS = 4.0, 0.6, 16  # how near the former level, and for how long

# incidents: habits
HABITS = 16  # past episodes; sizes saved state
HABIT_TOLERANCE, LATE_SHARE = 15.0 * MINUTE, 0.1  # by which one may be early or late, and more if it is long
HABIT_DAYS = 4  # two of which make a daily habit, so that it survives a weekend
REGULAR_GAPS = 0.01  # the share by which the gaps of any other habit may differ
LONG_HABIT = 4.0 * HOUR  # so much of the day is part of the channel's ordinary range
HABIT_LENGTH, HABIT_SIZE = 2.0, 2.0  # times its own, from which it is a fault after all
FAMILIAR_FOR, FAMILIAR_SIZE, FAMILIAR_AFTER = 3.0 * DAY, 1.1, 1.9  # a spike up to that size, after more than so many

# incidents: notifications
WORSE, WORSE_IN_KIND = 3.0, 2.0  # times the strength last told
WORSE_AFTER = 4.0 * MINUTE  # a fault that is still growing is told again when it has grown
SURGE, ENVELOPE_FADING = 2.5, 1.0 * DAY  # times the greatest strength lately
FAINT = 0.3  # of the limit: what an episode counts as when only averages or repeats keep it abnormal
QUIET_STEPS, QUIET_TIME = 14.0, 14.0 * MINUTE  # what follows news sooner is the same event
FREQUENT = 2.5 * DAY  # between repeats of a fault that is kept as one incident; a weekend is shorter
SAME_OCCASION = 1.0 * HOUR
SPIKES_TO_LINGER, OTHERS_TO_LINGER = 3.0, 6.0  # occasions; other faults last, so each has more to tell
GONE_AFTER, GONE_SPACINGS = 1.0 * DAY, 20.0  # without its channel, an episode is cancelled
LONG_LASTING = 3.0 * DAY  # from which a fault is critical
CRITICAL = 3.0  # times the limit: far past what a slightly wrong model gives
EVIDENCE_SHOWN = 5  # channels in an alert; more are not read
SMALLEST_SHARE = 0.02  # a channel with less of the evidence is noise

# admission of sensors, in `detector`
ESTABLISHED = 2  # gaps between readings; a name with fewer may be a typing error or a one-off
NEWCOMER_PATIENCE = HOUR  # before such a name may be replaced, so that a slow sensor gets its next reading in
