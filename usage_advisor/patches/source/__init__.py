"""Reads a project's files as they are now, keeping the place of everything that may be edited."""
