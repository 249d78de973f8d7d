"""What is remembered of earlier weeks: their advice, and where it was posted."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from pydantic import ValidationError

from connectors.atomic_write import own_folder, write_atomically
from connectors.errors import InputError
from usage_advisor.follow.memory import Memory
from usage_advisor.inputs import Inputs
from usage_advisor.options import Options
from usage_advisor.weekly.poster import plain_channel

# Windows that end fewer days apart are the same week's. A calendar week would not do: the log's last
# day may be Sunday on one Monday morning, and Monday on the next.
DAYS_BETWEEN_WEEKS = 4


class Weeks:
    """A folder beside the store: `DAY.json` is the advice up to DAY, and `DAY.posted` says that it was.

    An owner's channel has marks of its own. `channel` is None for the whole summary.
    """

    def __init__(self, inputs: Inputs) -> None:
        # Each view has its own: what a team's selection leaves out is not resolved, and a week
        # remembered with people's names must not bring them into one with pseudonyms.
        view = (sorted(inputs.options.select), inputs.options.days, inputs.config.actors.pseudonyms)
        digest = hashlib.sha256(repr(view).encode()).hexdigest()[:8]
        suffix = "" if view == ([], Options.days, False) else f"-{digest}"
        self.folder = inputs.store_path.with_name(f"{inputs.store_path.stem}-weekly{suffix}")

    @property
    def files(self) -> list[Path]:
        """All that a comparison with earlier weeks reads."""
        return sorted([*self.folder.glob("*.json"), *self.folder.glob("*.posted")])

    def before(self, end: date, channel: str | None = None) -> Memory | None:
        """The last week that was posted, so that a failed post's news is not lost."""
        earlier = {day for day in self._days("json") if (end - day).days >= DAYS_BETWEEN_WEEKS}
        posted = earlier & self._days(_mark(channel))
        return self._last(posted if channel else posted or earlier)

    def latest(self, end: date) -> Memory | None:
        return self._last({day for day in self._days("json") if day <= end})

    def was_posted(self, end: date, channel: str | None) -> bool:
        return any(abs((end - day).days) < DAYS_BETWEEN_WEEKS for day in self._days(_mark(channel)))

    def remember(self, memory: Memory) -> None:
        """A day that was posted stays remembered as it was told."""
        path = self.folder / f"{memory.window.end}.json"
        if not (path.exists() and any(self.folder.glob(f"{path.stem}.*posted"))):
            write_atomically(path, memory.model_dump_json())

    @contextmanager
    def posting(self, end: date, channel: str | None) -> Iterator[None]:
        """The mark is made first and renamed after, so that a full disk stops the post and not the mark."""
        pending = self.folder / "pending"
        pending.touch()
        yield
        pending.replace(self.folder / f"{end}.{_mark(channel)}")

    def locked(self) -> FileLock:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(own_folder(self.folder) / "lock")

    def _days(self, extension: str) -> set[date]:
        paths = self.folder.glob(f"[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].{extension}")
        return {date.fromisoformat(path.name[:10]) for path in paths}

    def _last(self, days: set[date]) -> Memory | None:
        if not days:
            return None
        path = self.folder / f"{max(days)}.json"
        try:
            return Memory.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}, an earlier week's advice, is damaged. Remove it.") from None


def _mark(channel: str | None) -> str:
    return f"{quote(plain_channel(channel), safe='')}.posted" if channel else "posted"
