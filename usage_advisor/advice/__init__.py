"""From findings to the advice document: dismissed, folded, replayed, ranked and described."""
