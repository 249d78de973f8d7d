"""Marts designed from the joins that people write, and the one matcher that says what a mart can answer.

Read it in this order:

1. `values`: rows and columns, named so that every copy of one has the same name.
2. `trees`: the many-to-one joins that lead out from one table of a query block.
3. `forms`: what each model holds, in those terms.
4. `matching`: which parts of a query a mart can stand in for. `rollups` asks the same of an aggregate.
5. `mining`, `design` and `column_names`: from a log's joins to a mart. `unions` does so for UNION ALL.
6. `writing`: the parts of a designed mart's SQL.

All of it works from `Reads.blocks`, and parses nothing.
"""
