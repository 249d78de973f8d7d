"""Looker: LookML from files, and saved content from its API."""

from connectors.bi.tool import Tool

TOOL = Tool()
