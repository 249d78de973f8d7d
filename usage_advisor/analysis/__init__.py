"""From a project and its log to what is in demand, and what may be cut. In reading order:

1. `models`, with `conventions` and `selectors`: the project's models, in their layers.
2. `lineage` and `grain`: where each column comes from, and what one row stands for.
3. `traffic/`: the log, sorted by who ran what and why.
4. `references`: one record for all that needs a model or a column, in the log or not. `bi/` adds the
   fields, datasets and dashboards of BI tools.
5. `analyse` puts these together as a `project_usage.ProjectUsage`, which the rules read.
6. `doubts/`: whatever is unexplained.
7. `liveness`, along `dependencies`: what references keep and doubts hold. The rest may be cut.

The other files each answer one question: which names a text spells (`name_search`) or a listed file does
(`scanning`), which joins go with a cut column (`spares`), what no table may store (`storing`), and who
answers for a model (`maintainers`).
"""
