"""When each channel was last sent, so that an idle one can give way to a new one."""

from streamdetect.core.compiling.records import Record
from streamdetect.core.units import Time


class Presence(Record):
    last: Time
    readings: int
