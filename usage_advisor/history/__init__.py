"""The log over time: folded into shapes, kept in the store, and summed up by who ran what."""
