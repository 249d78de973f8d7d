"""BI tools' own models and saved content, as one record whichever tool keeps them.

1. `record`: views and their fields, datasets and their joins, saved content, and people.
2. `tool`: the `[[bi]]` setting, and what a tool's module offers.
3. `tools`: finding that module, and calling it.
4. A module or folder for each tool, named as `[[bi]]` names it.
"""
