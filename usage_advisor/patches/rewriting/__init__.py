"""Moves a consumer's query onto a mart, if it is certain to return the same rows there."""
