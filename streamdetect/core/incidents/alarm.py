"""When a sensor's episodes are worth a notification. All the episodes that touch in time are one alarm."""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Record
from streamdetect.core.incidents.episodes import BEGAN, BROKEN, LASTING, REPEATED
from streamdetect.core.incidents.lifecycle import CANCELLED
from streamdetect.core.params import (
    ENVELOPE_FADING,
    FREQUENT,
    OTHERS_TO_LINGER,
    QUIET_STEPS,
    QUIET_TIME,
    SAME_OCCASION,
    SPIKES_TO_LINGER,
    SURGE,
    WORSE,
    WORSE_AFTER,
    WORSE_IN_KIND,
)
from streamdetect.core.units import LAST_TIME, Count, Time


class Alarm(Record):
    episodes: Count  # that are active
    on: bool
    grave: bool
    owed: bool  # a notification that the operator's filters, or a mute, have held back so far
    kind: int
    notified: float  # the strength then
    envelope: float  # the greatest strength lately
    seen: Time
    occasions: int  # on which episodes began, each soon after the one before
    onset: Time  # of the last
    news: Time  # the last time that there was any, and the step
    news_step: int
    lingers_until: Time
    repeater: Annotated[int, Below("width")]  # the channel that it lingers for
    muted: bool
    muted_until: Time
    outcome: Annotated[int, Below(CANCELLED + 1)]  # of the last episode that ended
    ended: Time


@kernel
def is_muted(alarm: Alarm, time: int) -> bool:
    return alarm.muted and time < alarm.muted_until


@routine
def sound(alarm: Alarm, news: int, sudden: float, limit: float, kind: int, brief: bool, time: int, step: int) -> bool:
    """Whether to notify. `news` is the most pressing of this step, and `sudden` the greatest strength.

    `brief` is whether the repeats are spikes.
    """
    envelope = alarm.envelope * ENVELOPE_FADING / (ENVELOPE_FADING + max(time - alarm.seen, 0))
    alarm.envelope, alarm.seen = max(envelope, sudden), time
    if alarm.occasions == 0 or time < alarm.onset - FREQUENT:  # it is new, or its sensor's clock was put back
        alarm.onset = alarm.lingers_until = alarm.news = -LAST_TIME
    if news in (REPEATED, BEGAN) and time - alarm.onset >= SAME_OCCASION:
        alarm.occasions, alarm.onset = alarm.occasions + 1 if time - alarm.onset < FREQUENT else 1, time
    if news == REPEATED and alarm.occasions >= (SPIKES_TO_LINGER if brief else OTHERS_TO_LINGER):
        # So frequent a fault is kept as one open incident.
        alarm.lingers_until = min(time + int(FREQUENT), LAST_TIME)
    rested = time - alarm.news >= QUIET_TIME and step - alarm.news_step >= QUIET_STEPS
    if not alarm.on:
        notify, alarm.on, alarm.grave, alarm.envelope, alarm.kind = news > 0, news > 0, False, sudden, 0
    else:
        worse = (
            time - alarm.news >= WORSE_AFTER
            and alarm.envelope > (WORSE_IN_KIND if kind > alarm.kind else WORSE) * alarm.notified
        )
        notify = news == BROKEN or (news == LASTING and not alarm.grave)
        notify |= (worse and sudden > 0) or (rested and (news == BEGAN or sudden > max(SURGE * envelope, limit)))
    alarm.grave |= news >= LASTING
    if notify or news == BEGAN:
        alarm.news, alarm.news_step = time, step
    if notify:
        alarm.owed, alarm.notified, alarm.kind = True, max(alarm.envelope, limit), max(kind, alarm.kind)
    return notify
