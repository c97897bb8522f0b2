"""Which field is which, by name: the usual names, and those given under `[input]`. Tables and documents share it."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from streamdetect.settings.input import InputSettings
from streamdetect.settings.model import as_glob

JOINER = "/"


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each list is in order of preference, and is spelled as `_bare` leaves a name.
DATE = _names("date datum fecha day")
TIME = _names(
    "timestamp time datetime ts tstamp eventtime timestamputc timeutc datetimeutc utctime timestampms timems tsms "
    "epoch epochms unixtime unixtimestamp measuredat recordedat observedat sampletime lastchanged lastupdated "
    "createdat receivedat lastseen localtime zeitstempel zeit uhrzeit horodatage heure hora tijd date datum fecha ds"
)
START, END = _names("start started begin from von van"), _names("end ended stop to until bis tot")
SENSOR = _names(
    "sensor sensorid sensorname device deviceid devicename deveui entityid assetid machineid meterid stationid "
    "equipmentid nodeid varname"
)
# These can as well mean something else, so they count only when they hold text and nothing better names the sensor.
MAYBE_SENSOR = _names(
    "series seriesid entity statisticid asset machine meter station equipment tagname tag tagid pointname item "
    "host hostname node topic location room site"
)
CHANNEL = _names("channel channelname field metric metricname variable parameter measurename measurement signal name")
VALUE = _names("value val state reading measurevalue varvalue wert valeur valor")
LABEL = _names("label labels anomaly isanomaly anomalous anomalylabel isoutlier groundtruth changepoint")
ROW_NUMBER = _names("# row rowid rownumber rownum record recordnumber entryid unnamed0 indexlevel0")
SERIAL = _names("serial serialnumber serialno serialnr serialnum seriennummer imei iccid sequencenumber seqno seqnum")
# Beside a name/value pair, these describe the value and are not measurements.
ABOUT_VALUE = _names(
    "quality qualitycode qualitydetail opcquality validity dataintegrity status statuscode vvalue table id unit units"
)

_OF_TIME = re.compile(r"time|date|datum|stamp|epoch|clock|(?:^|[\W_])(?:ts|at)$", re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"(?i:(?:^|[\W_])(?:(?:item|tag|numeric)?id|name|serial(?:.?(?:number|num|no|nr))?|s/?n|mac|eui|ean)$)|[a-z]I[dD]$"
)


@lru_cache(maxsize=4_096)
def _bare(name: str, qualified: bool) -> str:
    """`date_time` is `datetime`, and so is `Date Time, GMT+02:00` where a name may be `qualified`."""
    name = re.split(r"[(\[,]", name)[0] if qualified else name
    return name if name == "#" else re.sub(r"[\W_]+", "", name.casefold())


def usual(names: Iterable[str], among: Sequence[str]) -> list[str]:
    """The names that are `among` the usual ones, best first, whatever their order."""
    qualified = among in (TIME, DATE, VALUE)  # "Time (UTC)" is the time, but "Sensor (A)" is a channel
    found = [(among.index(bare), name != bare, name) for name in names if (bare := _bare(name, qualified)) in among]
    return [name for *_, name in sorted(found)]


def speaks_of_time(name: str) -> bool:
    """Too little to go by alone: `uptime` does."""
    return bool(_OF_TIME.search(name))


def with_word(names: Iterable[str], among: Sequence[str]) -> list[str]:
    """The names that have one of these words, as `StartTime` and `valid_from` do."""
    return [name for name in names if any(word in among for word in words(name))]


def words(name: str) -> list[str]:
    """Letters only, in lower case. `starttime` is two words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:(?=time|date))", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def is_serial(name: str) -> bool:
    """Beyond doubt by its name alone, as `SN` and `Id` are not: they may be tin, or a motor's current."""
    return _bare(name.rstrip(".").rpartition(".")[2], False) in SERIAL


def is_default_form(names: Collection[str]) -> bool:
    return "sensor" in names and "timestamp" in names


def find(names: Collection[str], wanted: str) -> list[str]:
    """The field called `wanted`, in any letter case, or all that match it as a pattern."""
    if wanted in names:
        return [wanted]
    pattern = as_glob(wanted.casefold())
    return sorted(name for name in names if fnmatchcase(name.casefold(), pattern))


def fitting(settings: InputSettings, names: Collection[str]) -> InputSettings:
    """The settings to read these fields with.

    `publish` and `record` write the default form, which must stay readable under settings made for another form.
    """
    if not is_default_form(names):
        return settings
    paths = [*settings.sensor, *settings.time, *filter(None, (settings.channel, settings.value, settings.records))]
    patterns = settings.channels.values() if isinstance(settings.channels, dict) else settings.channels
    nested = [pattern for pattern in patterns if "." in pattern]
    if all(path.startswith("$") or find(names, path) or find(names, f"{path}.*") for path in paths) and (
        not nested or any(find(names, pattern) for pattern in nested)
    ):
        return settings
    return InputSettings.model_construct(exclude=settings.exclude, local_zones=settings.local_zones)


def channels(settings: InputSettings, names: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """Each channel's name and its field, by name. `taken` fields have other roles."""
    free = {name for name in names if name not in taken}
    free -= {name for pattern in settings.exclude for name in find(names, pattern)}
    if isinstance(settings.channels, dict):
        renamed = settings.channels.items()
        chosen = {name: field for name, path in renamed for field in (find(free, path) or find(free, name))[:1]}
    elif settings.channels:
        chosen = {}
        for pattern in settings.channels:
            prefix = pattern.partition("*")[0].rfind(".") + 1 if "*" in pattern else 0
            for field in find(free, pattern):
                free.remove(field)
                chosen[field if field[prefix:] in chosen else field[prefix:]] = field
    else:
        free -= {*usual(free, LABEL + ROW_NUMBER), *(name for name in free if is_serial(name))}
        chosen = {name: name for name in sorted(free)}
    # One order, whatever the source's, so that neither key order nor column order can change a result.
    return dict(sorted((tidy(name), field) for name, field in chosen.items()))


def tidy(name: str) -> str:
    """One spelling for a name, however it was padded and however its accents were stored."""
    name = name.replace("\0", "").strip()
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.replace("\xa0", " ")).encode(errors="backslashreplace").decode()


def tidy_all(names: Sequence[str]) -> list[str]:
    together = "".join(names)
    return list(map(str.strip if together.isascii() and "\0" not in together else tidy, names))


def spelled_alike(names: Iterable[str]) -> list[str]:
    """The first two names that look like one name typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            return [other, name]
    return []
