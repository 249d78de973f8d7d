"""The one resolver: what a query, a view or a dbt model reads.

Read it in this order:

1. `reads`, `problems` and `catalog`: what goes in, and what comes out.
2. `resolver`: the whole job on one page. It uses the four folders in turn.
3. `parsing/` turns a text into steps, most of which hold a tree of sqlglot's.
4. `binding/` finds the physical columns behind each name in a query.
5. `statements/` runs the steps in order, and notes what each reads, writes and copies.
6. `describing/` says what it all amounts to, and checks that each mention of a table is explained.

`workers` and `cache` run the resolver on many statements, whose results `sharing` keeps small. `bindings`
runs it on a tree that is to be edited.
`names`, `masking` and `values` write SQL for people to read.

Whatever differs between warehouses is a trait of `connectors.platforms.syntax.Syntax`.
"""
