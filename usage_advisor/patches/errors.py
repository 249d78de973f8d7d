from connectors.errors import InputError


class Declined(InputError):
    """An edit cannot be made with certainty. The message says why, and what to edit by hand."""

    def __init__(self, message: str, reason: str | None = None):
        super().__init__(message)
        self.reason = (reason or message).rstrip(".")  # the why alone
