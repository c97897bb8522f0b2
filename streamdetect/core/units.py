"""Times are microseconds since 1970, UTC."""

from typing import Annotated

from streamdetect.core.compiling.records import Below, Within

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
NEVER = 2**61
LAST_TIME = 2**54  # the year 2540: past any reading and its window, and still a date
LONGEST_RUN = NEVER // 64  # of the stream's clock, so that no deadline that is counted from it reaches NEVER

# Fields of saved records, with the ranges that loading checks.
type Time = Annotated[int, Within(-LAST_TIME, LAST_TIME)]
type TimeOrNone = Annotated[int, Within(-LAST_TIME, LAST_TIME, unset=-NEVER)]
type StreamTime = Annotated[int, Within(-LONGEST_RUN, LONGEST_RUN)]
type Count = Annotated[int, Below(NEVER)]
