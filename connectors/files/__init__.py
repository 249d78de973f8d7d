"""Exported logs and catalogs."""
