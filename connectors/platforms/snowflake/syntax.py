"""Snowflake's SQL."""

from connectors.platforms.syntax import Syntax

SYNTAX = Syntax()
