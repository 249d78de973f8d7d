"""Moves a consumer's query onto marts, if it is certain to return the same rows there.

`marts.matching` decides what can move; this folder edits the query's tree. `rewriter` is the way in.
"""
