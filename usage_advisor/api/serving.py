"""Answering a coding assistant."""

from typing import Unpack

from connectors.errors import InputError
from usage_advisor.options import Keywords, Options


def mcp(**options: Unpack[Keywords]) -> None:
    """Serve the Model Context Protocol on stdin and stdout, until stdin ends."""
    from connectors.platforms.faults import client_module

    settings = Options.of(options)
    if settings.log:
        raise InputError("`advisor mcp` answers from the store or --digest. Run `advisor import` on the log.")
    client_module("mcp", extra="mcp")
    from usage_advisor.assistant.server import serve

    serve(settings)
