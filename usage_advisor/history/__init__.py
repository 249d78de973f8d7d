"""The log over time. In reading order:

1. `store` keeps it, in the tables of schema.sql. `migration` brings an older format there.
2. `folding` reduces each query to a shape, by its `fingerprint`, with care for `chores` and `handed_strings`.
3. `summary` sums the store up for one analysis.
4. `actors` says who ran what, from `signatures`, `accounts` and the known `tools`, under their `identities`.
"""
