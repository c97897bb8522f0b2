"""One channel's stretch of abnormal behaviour, from its first abnormal reading to its recovery or its acceptance.

An episode knows nothing of the operator's filters, so they cannot change what is learned, or add a notification.
"""

from typing import Annotated

from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Record, Within
from streamdetect.core.config import SensorConfig
from streamdetect.core.evidence.views import ALL_VIEWS, DWELL, SHAPES, STOPPED, VALUE, has
from streamdetect.core.expectation.history import has_lasted
from streamdetect.core.expectation.model import Model
from streamdetect.core.incidents.habits import Habits, find_familiar, find_habit, note_episode
from streamdetect.core.incidents.lifecycle import NEW_NORMAL, OUT_OF_RANGE, RECOVERED, STUCK
from streamdetect.core.incidents.recovery import ABNORMAL, LOOKS_FAULTY, LOOKS_HEALTHY, Fit, departure, vote
from streamdetect.core.params import (
    ADOPTION_MEMORY,
    CALM_SHARE,
    CLEAR_FAULT,
    FAMILIAR_SIZE,
    GONE_AFTER,
    GONE_SPACINGS,
    HABIT_LENGTH,
    HABIT_SIZE,
    LONG_LASTING,
    LONGEST_CALM,
    RETURN_READINGS,
    RETURN_SHARE,
    RETURN_SPREADS,
    SHIFTED_AFTER,
    SOONEST_NEW_NORMAL,
    YOUNG_NEW_NORMAL,
)
from streamdetect.core.statistics.welford import welford
from streamdetect.core.statistics.window import load
from streamdetect.core.units import LAST_TIME, Count, Time
from streamdetect.core.workspace import ChannelScore

# What an episode has to tell, from the least to the most pressing.
NO_NEWS, REPEATED, BEGAN, LASTING, BROKEN = range(5)
_AT_A_STOP = 1  # the least of the faults, below those that are kinds of incident


class Episode(Record):
    active: bool
    told: bool  # it is neither a habit nor a return to the former level
    novel: bool  # nor has the same happened before
    dead: bool  # the channel has stopped measuring
    lasting: bool
    void: bool  # its model has been forgotten
    seen: Time
    returning: bool
    abnormal: int  # the views that have found it so
    fault: int  # the kind of a fault of the sensor itself, or 0
    outcome: Annotated[int, Below(NEW_NORMAL + 1)]  # how it ended at this step, or 0
    began: Time
    local: Annotated[int, Within(-2 * LAST_TIME, 2 * LAST_TIME)]  # the same, by the sensor's own clock
    ended: Time  # the first of the healthy readings
    readings: Count
    lasted: float
    calm_readings: int  # healthy votes less faulty ones
    calm: float
    size: float  # its greatest distance from the channel's centre
    habit_length: float
    habit_size: float
    familiar_length: float
    familiar_size: float
    fit: Fit
    # Of its misses, for a new normal.
    missed: float
    miss_mean: float
    miss_variance: float
    # As the operator's filters see it.
    wanted: bool
    streak: int
    streak_since: Time
    onset: Time
    strength: float
    view_index: Annotated[int, Below(ALL_VIEWS)]


@routine
def begin_episode(episode: Episode, habits: Habits, model: Model, began: int, local: int) -> None:
    clear(episode)
    episode.active, episode.began, episode.local = True, began, local
    episode.habit_length, episode.habit_size, _ = find_habit(habits, local, model.history.spacing, model.history.age)
    episode.familiar_length, episode.familiar_size = find_familiar(habits, local)


@routine
def follow_episode(
    episode: Episode, habits: Habits, model: Model, score: ChannelScore, config: SensorConfig, limit: float, time: int
) -> int:
    """Returns its news. `outcome` is set when it ends."""
    verdict = ABNORMAL if score.fault else vote(episode.fit, model, score, limit)
    episode.seen = time
    episode.readings, episode.lasted = episode.readings + 1, episode.lasted + score.elapsed
    if verdict == LOOKS_HEALTHY:
        episode.ended = episode.ended if episode.calm_readings else time
        episode.calm_readings, episode.calm = episode.calm_readings + 1, episode.calm + score.elapsed
    elif verdict == LOOKS_FAULTY and episode.calm_readings > 1:
        episode.calm_readings, episode.calm = episode.calm_readings - 1, max(episode.calm - score.elapsed, 0.0)
    elif verdict <= LOOKS_FAULTY:
        episode.calm_readings, episode.calm = 0, 0.0
    if score.present:
        _watch(episode, model, score)
    spike = has(episode.abnormal, VALUE) and episode.size <= FAMILIAR_SIZE * episode.familiar_size
    if spike and time - episode.began < episode.familiar_length:
        score.novel, score.sudden = False, 0.0
    news = _news(episode, habits, model, score, time) if verdict <= LOOKS_FAULTY else NO_NEWS
    if has_lasted(config.hold_off, episode.calm_readings, episode.calm - _further_calm(episode, config)):
        episode.outcome = RECOVERED
    elif not score.fault and not episode.dead and _is_new_normal(episode, model, config):
        episode.outcome, episode.ended = NEW_NORMAL, time
    if episode.outcome:
        episode.active = False
        note_episode(habits, episode.local, float(episode.ended - episode.began), episode.size, model.history.spacing)
    return NO_NEWS if episode.outcome else news


@kernel
def _watch(episode: Episode, model: Model, score: ChannelScore) -> None:
    episode.abnormal |= score.abnormal
    stopped = has(score.abnormal, STOPPED) or (has(score.abnormal, DWELL) and score.resting)
    episode.dead = stopped or (episode.dead and score.nothing)
    if score.abnormal:
        episode.size = max(episode.size, abs(score.feature[VALUE] - model.gaussians.centre[VALUE]))
    if episode.readings > SHIFTED_AFTER + 1 and score.elapsed > 0:  # by then the pane has followed a shift
        residual, spread, _ = departure(model, score)
        miss = residual * spread + load(score.pane, 0).mean - score.turns - score.feature[VALUE]
        episode.missed = min(episode.missed + score.elapsed, max(ADOPTION_MEMORY, 8 * score.elapsed))
        episode.miss_mean, episode.miss_variance = welford(
            episode.miss_mean, episode.miss_variance, miss - episode.miss_mean, score.elapsed / episode.missed
        )


@kernel
def _news(episode: Episode, habits: Habits, model: Model, score: ChannelScore, time: int) -> int:
    if not episode.told:
        residual, spread, _ = departure(model, score)
        back = abs(residual * spread + habits.former) < max(RETURN_SPREADS * spread, RETURN_SHARE * abs(habits.former))
        episode.returning = not score.fault and back and episode.fit.size * habits.former < 0
        usual = abs(time - episode.began) < HABIT_LENGTH * episode.habit_length and score.fault != OUT_OF_RANGE
        if episode.returning or (usual and episode.size <= HABIT_SIZE * episode.habit_size):
            return NO_NEWS
    fault = score.fault if score.fault or not has(score.abnormal, STOPPED) else _AT_A_STOP
    if fault > episode.fault:
        # A channel that has stopped is not reported again for being stuck.
        known, episode.fault, episode.told, episode.novel = (
            episode.fault == _AT_A_STOP and fault == STUCK,
            fault,
            True,
            True,
        )
        return NO_NEWS if known else BROKEN
    if score.novel and not episode.novel:
        episode.told = episode.novel = True
        return BEGAN
    if not episode.told:
        episode.told = True
        return REPEATED
    if episode.lasted >= LONG_LASTING and not episode.lasting:
        episode.lasting = True
        return LASTING
    return NO_NEWS


@kernel
def _further_calm(episode: Episode, config: SensorConfig) -> float:
    """A fault that lasted, and that single readings hardly show, takes longer to rule out."""
    if episode.fault > _AT_A_STOP or config.hold_off.time == 0:
        return 0.0
    doubt = (CLEAR_FAULT / max(abs(episode.fit.size), CLEAR_FAULT)) ** 2
    return max(doubt * min(CALM_SHARE * (episode.lasted - episode.calm), LONGEST_CALM) - config.hold_off.time, 0.0)


@kernel
def _is_new_normal(episode: Episode, model: Model, config: SensorConfig) -> bool:
    if episode.returning and not episode.told:
        return episode.calm_readings == 0 and has_lasted(
            config.hold_off, episode.readings - RETURN_READINGS, episode.lasted
        )
    needed = float(config.new_normal_after.time)
    if config.impatient:  # what a young model has seen is not yet much of a normal
        needed = min(needed, max(SOONEST_NEW_NORMAL, YOUNG_NEW_NORMAL * (model.history.age - episode.lasted)))
    # One that seems to be ending is given as long again.
    times = 1 if episode.calm_readings == 0 else 2
    return episode.readings // times > config.new_normal_after.readings and episode.lasted / times >= needed


@kernel
def is_abandoned(episode: Episode, model: Model, time: int) -> bool:
    """Whether nothing could show its end any more. Channels can come in separate messages, so that takes long."""
    return episode.void or abs(time - episode.seen) > max(GONE_AFTER, GONE_SPACINGS * model.history.spacing)


@kernel
def frozen_views(episode: Episode, config: SensorConfig) -> int:
    """The views that must not learn. While the level is at fault, the shape of the signal is still learned."""
    if not (episode.told and has_lasted(config.hold_baseline_after, episode.readings - 1, episode.lasted)):
        return 0
    return ~SHAPES if episode.fit.count and config.hold_baseline_after.time else -1
