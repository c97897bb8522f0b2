"""Labels and units go from the settings into alerts."""

from streamdetect import Alert, Detector, Settings

SETTINGS = {
    "defaults": {"labels": {"company": "acme", "site": "none"}},
    "sensors": {"pump-*": {"labels": {"site": "north", "line": 3}, "channels": {"power": {"unit": "kW"}}}},
}


def alert_of(detector, sensor="pump-1", channel="power"):
    [alert] = detector.update(sensor, 1_700_000_000, {channel: 500}) + detector.flush().alerts
    return alert


def ranged(table):
    return Settings.model_validate(table | {"defaults": table.get("defaults", {}) | {"valid_range": [0, 100]}})


def test_labels_add_up_and_the_most_specific_wins():
    alert = alert_of(Detector.from_bytes(Detector(ranged(SETTINGS)).to_bytes()))
    assert alert.to_dict()["labels"] == {"company": "acme", "site": "north", "line": "3"}
    assert alert.to_dict()["channels"][0]["unit"] == "kW"
    assert {Alert.from_json(alert.to_json())} == {alert}
    other = alert_of(Detector(ranged(SETTINGS)), "fan")
    assert (other.labels, other.channels[0].unit) == ({"company": "acme", "site": "none"}, None)


def test_without_them_the_fields_are_left_out():
    fields = alert_of(Detector(ranged({}))).to_dict()
    assert "labels" not in fields
    assert "unit" not in fields["channels"][0]
