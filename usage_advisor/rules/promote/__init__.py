"""Rules that say what to build."""
