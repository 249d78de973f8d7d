from connectors.errors import InputError


class Declined(InputError):
    """An edit cannot be made with certainty. The message says why, and what to edit by hand."""
