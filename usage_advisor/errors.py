"""The faults that the Python API raises, and the CLI turns into exit statuses."""

from connectors.errors import InputError, ServiceError

__all__ = ["InputError", "ServiceError"]
