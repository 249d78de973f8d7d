"""The digest: what an analysis needs of the store, in one small file with no value from any query.

`file` is its format, `making` makes one from an analysis, and `masking` takes the values out of SQL.
"""
