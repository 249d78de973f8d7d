"""Faults that are meant for users. Each message names the cause and the remedy."""


class InputError(Exception):
    """A file, option or setting cannot be used."""


class ServiceError(Exception):
    """A warehouse or dbt Cloud failed or refused."""
