"""What a log does not show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """Something that could not be seen. The store keeps a sync's, and the advice repeats them."""

    code: str  # tells it from others, whatever its words: "no-costs"
    loss: str  # a sentence
    remedy: str = ""  # with the cause, where the warehouse gave one
    lasts: bool = False  # the stored days lack it too, so it holds until `sync --again` has replaced them
    hides_readers: bool = False  # so it is a doubt about every cut

    @property
    def text(self) -> str:
        return f"{self.loss} {self.remedy}".strip()
