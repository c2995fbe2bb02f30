"""Time zones, as text and offsets that a file can hold."""

import datetime
import itertools
import re
import zoneinfo
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd


def offsets(times: pd.DatetimeIndex) -> list[float]:
    """From UTC, in seconds."""
    return list((times.tz_localize(None) - times.tz_convert(None)).total_seconds())


def _named(text: str) -> Iterator[Any]:
    """What pandas may take for the zone that printed itself like this."""
    if path := re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", text):
        yield f"dateutil/{path[1]}"
    elif fixed := re.fullmatch(r"(tzoffset\(.*, |pytz.FixedOffset\()(-?\d+)\)", text):
        yield datetime.timezone(datetime.timedelta(seconds=int(fixed[2]) * (60 if "pytz" in text else 1)))
    else:
        yield text


def in_zone(utc: pd.DatetimeIndex, text: str, seconds: Sequence[float] | None) -> pd.DatetimeIndex:
    """Times in the zone of this name or, if that would show other clock times, in any that shows the same.

    Files of format 1 have no offsets, and stay in UTC if the name is of no use.
    """
    utc = utc.tz_localize("UTC")
    fixed = [datetime.timezone(datetime.timedelta(seconds=seconds[0]))] if seconds else []
    for zone in itertools.chain(_named(text), fixed, _all_zones() if seconds else []):
        try:
            times = utc.tz_convert(zone)
        except (KeyError, ValueError, TypeError):
            continue
        if times.tz is not None and (seconds is None or offsets(times) == list(seconds)):
            return times
    return utc


def _all_zones() -> Iterator[str]:
    yield from sorted(zoneinfo.available_timezones())
