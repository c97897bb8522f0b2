"""From saved state, in the newest format, to a sensor store."""

from typing import Any

from pydantic import ValidationError

from streamdetect.core.state import BLOCK_PARTS, Channel, Sensor, Stream
from streamdetect.detector.persistence.columns import SavedState, damaged, join_blocks
from streamdetect.detector.persistence.schema import require_same, to_records
from streamdetect.detector.persistence.snapshot import Snapshot
from streamdetect.detector.persistence.validation import checked_newcomers, restore_checked
from streamdetect.detector.reconfiguring import SAVED_SHAPE
from streamdetect.detector.store import SensorStore
from streamdetect.errors import StateError
from streamdetect.settings import Settings


def open_store(saved: SavedState) -> tuple[SensorStore, Settings]:
    """The store in the shape that it was saved in, and the settings that the user set.

    The store's settings differ from those only where a default that shapes state has changed since.
    """
    settings = _settings(saved.settings)
    shaping = settings
    if changed := _changed_defaults(saved.defaults, settings):
        shaping = _settings({**saved.settings, "defaults": saved.settings.get("defaults", {}) | changed})
    require_same("block", saved.blocks, BLOCK_PARTS)
    snapshot = Snapshot(
        shaping,
        saved.names,
        saved.channel_names,
        to_records(Stream, saved.stream, 1),
        to_records(Sensor, saved.sensors, len(saved.names)),
        to_records(Channel, saved.channels, len(saved.channel_names)),
        *join_blocks([saved.blocks.pop(part) for part in BLOCK_PARTS]),
        checked_newcomers(saved),
        saved.evicted,
    )
    return restore_checked(snapshot), settings


def _settings(table: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(table) if table else Settings.model_construct()
    except ValidationError as error:
        raise damaged(error) from None


def _changed_defaults(then: dict[str, Any], settings: Settings) -> dict[str, Any]:
    shaping = SAVED_SHAPE - settings.defaults.model_fields_set
    if missing := shaping - then.keys():
        raise StateError(f"the state lacks the default of {', '.join(map(repr, sorted(missing)))}")
    now = settings.defaults.model_dump(mode="json", include=shaping)
    return {key: then[key] for key in now if then[key] != now[key]}
