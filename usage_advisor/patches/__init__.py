"""Carries out changes in a project's files. In reading order:

1. `applying`: from ids to changes. `trials` asks it what `advisor apply` would take.
2. `patcher`: from changes to a patch, by one of the `edits/` for each kind, and `bi/` for the other half.
3. `source/` reads the files as they are, and `workspace` holds the edits until `journal` writes them all.
4. `verifying` asks the impact engine about the result. `instructions` says what to do by hand instead.

`rewriting/` moves queries, not files.
"""
