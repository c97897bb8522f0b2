"""Teaching a sensor's models the step that has just been judged."""

import math

from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config
from streamdetect.core.evidence.calibration import next_caution
from streamdetect.core.evidence.joint import learn_joint, review_joint
from streamdetect.core.evidence.views import AGREEMENT, JOINTS, SCALES, VALUE
from streamdetect.core.expectation.history import is_due_for_review
from streamdetect.core.expectation.initial_samples import is_code
from streamdetect.core.expectation.learning import FAULTY, HABITUAL, HEALTHY, SUSPECT, learn_pane, take_initial_sample
from streamdetect.core.expectation.restarting import adopt, restart, widen
from streamdetect.core.expectation.review import review
from streamdetect.core.incidents.episodes import frozen_views
from streamdetect.core.incidents.lifecycle import NEW_NORMAL
from streamdetect.core.params import INITIAL_SAMPLES, LONG_HABIT, LONG_WINDOW, MOST_PARTNERED, UNRECOGNISABLE
from streamdetect.core.state import Channel, Sensor, State, channels_of, factors_of, panes_of
from streamdetect.core.statistics.window import WORDS, load
from streamdetect.core.steps.peers import is_group_down
from streamdetect.core.steps.signals import choose_partner, may_follow
from streamdetect.core.units import DAY, MINUTE
from streamdetect.core.workspace import Workspace


@kernel
def learn(state: State, config: Config, work: Workspace, alarmed: bool) -> None:
    sensor, time, scratch = state.sensors[work.cursor[0].slot], work.cursor[0].time, work.scratch
    sensor_config, channels = config.sensors[sensor.config_index], part(state.channels, *channels_of(sensor))
    scores, factors = part(work.scores, 0, sensor.width), part(state.arena, *factors_of(sensor, sensor_config))
    together = joint_frozen = any_pane = False
    for c in range(len(channels)):
        episode = channels[c].episode
        any_pane |= scores[c].present
        if episode.active and episode.abnormal and not episode.abnormal & ~JOINTS:
            together, joint_frozen = True, joint_frozen or frozen_views(episode, sensor_config) != 0
    sensor.steps += any_pane
    if len(channels) > 1:
        sensor.caution = next_caution(sensor.caution, len(channels), alarmed, min(channels[0].interval / MINUTE, 1.0))
    if len(factors) and any_pane:
        learn_joint(sensor.joint, channels[0].model, scores, factors, sensor_config, joint_frozen, time, scratch)
        if is_due_for_review(sensor.joint.history):
            review_joint(sensor.joint, channels[0].model, config.views, len(channels), together)
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], scores[c], config.channels[channels[c].config_index]
        model, episode, panes = channel.model, channel.episode, part(state.arena, *panes_of(sensor, sensor_config, c))
        if not score.present:
            continue
        frozen, value = frozen_views(episode, sensor_config) * (episode.active and model.warm), score.modelled
        if not model.warm:
            value = value if model.history.count >= INITIAL_SAMPLES else load(score.pane, 0).mean
            if model.history.count and is_code(model.resolution.last, model.resolution.changes == 0, value):
                forget(channel, panes)
        if model.history.count < INITIAL_SAMPLES:
            take_initial_sample(model, value, sensor_config, channel_config.turn, time)
        else:
            standing = HEALTHY if not episode.active else FAULTY if frozen else SUSPECT if episode.told else HABITUAL
            standing = FAULTY if score.explained and is_group_down(state, sensor, channel) else standing
            learn_pane(model, score, panes, sensor_config, channel_config, standing, frozen, time, scratch)
        sensor.learned, sensor.warm = max(sensor.learned, model.history.count), sensor.warm or model.warm
        if episode.outcome:
            end_episode(sensor, channels, c, panes, factors, scratch)
        if model.history.count == INITIAL_SAMPLES or (model.reviews and is_due_for_review(model.history)):
            if len(factors) and len(channels) <= MOST_PARTNERED and model.warm:
                choose_partner(channels, c, factors, scratch)
            held = (frozen if frozen else -1) * (episode.active and episode.told and model.warm)
            follows, rest = may_follow(channels, c), channel.hold.rest_value
            review(
                model,
                sensor_config,
                channel_config,
                config.views,
                held,
                follows,
                rest,
                len(channels),
                sensor.caution,
                scratch,
            )


@routine
def end_episode(
    sensor: Sensor, channels: Records[Channel], c: int, panes: Floats, factors: Floats, scratch: Floats
) -> None:
    """The averages forget a fault that is over, and a new normal is learned."""
    episode, model, accepted = channels[c].episode, channels[c].model, channels[c].episode.outcome == NEW_NORMAL
    episode.outcome = 0
    if episode.fit.count > 1:
        size, sensor.joint.surprise = len(panes) // WORDS, channels[0].model.gaussians.centre[AGREEMENT] ** 2
        model.unsettled = max(model.unsettled, LONG_WINDOW * size + max(size - episode.calm_readings, 0))
        for scale in range(len(SCALES)):
            model.shifts[scale] = model.gaussians.centre[SCALES[scale]]
    if not (episode.told or accepted) and episode.lasted > LONG_HABIT:
        widen(model, 0.0, min(episode.lasted / DAY, 0.5) * (episode.miss_variance + episode.miss_mean**2))
    if not accepted:
        return
    channels[c].habits.former = episode.miss_mean * (episode.told and episode.fit.count > 0)
    if episode.missed == 0 or abs(episode.miss_mean) > UNRECOGNISABLE * math.sqrt(model.gaussians.variance[VALUE]):
        forget(channels[c], panes)
    else:
        adopt(model, episode.miss_mean, episode.miss_variance, episode.abnormal, scratch)
    restart(channels[0].model, JOINTS)
    sensor.joint.count = 0
    for index in range(len(factors)):
        factors[index] = 0.0


@routine
def forget(channel: Channel, panes: Floats) -> None:
    clear(channel.model)
    for index in range(len(panes)):
        panes[index] = 0.0
