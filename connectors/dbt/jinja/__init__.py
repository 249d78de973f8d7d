"""The one reader of Jinja. It parses with Jinja's own parser, and runs nothing.

`syntax` parses a template. `reader` follows every path through it and the `macros` that it calls, and
gives a `reading`, whose `values` stand for all compilations at once. `draft` lays those out as the tokens of
one SQL text.
"""
