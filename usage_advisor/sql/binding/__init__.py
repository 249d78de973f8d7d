"""From a query's tree to the physical columns behind its names.

The nouns come first: `relations`, `scope`, `session` and `trace`. The walk starts in `queries`, and goes
down through `sources` (FROM), `clauses` (WHERE and what follows) and `expressions`. The other files each
serve one piece of syntax.
"""
