"""One module for each kind of change."""
