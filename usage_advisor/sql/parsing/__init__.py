"""From a text to its steps.

`steps` lists what comes out, and `scripts` makes it. `commands` and `definitions` read the statements
that sqlglot does not, with the help of `words` and `procedural`. `trees` hands the rest to sqlglot,
after `pipes` and `repairs`.
"""
