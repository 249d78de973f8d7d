"""The offsets of the abbreviations with which the server writes `log_timezone`."""

import re
from datetime import timedelta

_HOURS = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MET": 1, "MEST": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "IDT": 3, "PKT": 5, "WIB": 7, "WITA": 8,
    "WIT": 9, "HKT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11,
    "ChST": 10, "NZST": 12, "NZDT": 13, "NST": -3.5, "NDT": -2.5, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4,
    "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "HDT": -9,
    "SST": -11,
}  # fmt: skip
# What else they stand for. CST and IST have no usual meaning.
_OTHER_HOURS = {"CST": (-6, 8, -5), "IST": (5.5, 1, 2), "CDT": (-4,), "PST": (8,)}


def offset_of(zone: str, seen: timedelta | None) -> timedelta | None:
    """None if unknown or ambiguous. `seen` is how far a session's start is ahead of the time in its id."""
    if number := re.fullmatch(r"([-+])(\d\d)(\d\d)?", zone):
        offset = timedelta(hours=int(number[2]), minutes=int(number[3] or 0))
        return -offset if number[1] == "-" else offset
    if seen in [timedelta(hours=hours) for hours in _OTHER_HOURS.get(zone, ())]:
        return seen
    return timedelta(hours=_HOURS[zone]) if zone in _HOURS else None
