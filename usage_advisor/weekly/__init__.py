"""The weekly `round` writes a dated report, remembers it among the `weeks`, and has a `poster` post it."""
