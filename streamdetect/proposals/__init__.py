"""Settings that the readings suggest, without labels. `replay` gives them as hints, and `tune` writes them."""

from collections.abc import Collection

from streamdetect.proposals.channels import angle, counter, error_codes
from streamdetect.proposals.drivers import drivers
from streamdetect.proposals.peers import peer_groups
from streamdetect.proposals.proposal import Proposal
from streamdetect.proposals.series import series_of
from streamdetect.proposals.timezone import timezones
from streamdetect.readings import Readings
from streamdetect.settings import Settings

__all__ = ["Proposal", "propose"]


def propose(readings: Readings, settings: Settings, names: Collection[str], *, naive: bool) -> list[Proposal]:
    """Nothing that the settings already speak of. `names` are those of all sensors, which no group may take.

    `naive` times were read in the sensors' timezone, so another zone would move the readings themselves.
    """
    proposals, levels = list[Proposal](), []
    for series in series_of(readings, settings):
        if codes := error_codes(series):
            proposals.append(codes)
            series = series.without(codes.value)
        if kind := counter(series) or angle(series):
            proposals.append(kind)
        elif not series.rules.wraps_at:
            levels.append(series.rate() if series.rules.counter else series)
    proposals += [*drivers(levels), *peer_groups(levels, settings, names)]
    return proposals if naive else [*proposals, *timezones(levels, settings)]
