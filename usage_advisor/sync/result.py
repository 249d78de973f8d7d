"""One line of `advisor doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "warning", "fault"]  # a warning costs some advice; a fault, all or its safety
    subject: str
    text: str
    code: str = ""  # which check it is, and how it failed, in words that name nothing of the user's
