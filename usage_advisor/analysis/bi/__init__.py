"""The BI layer over the project's models. Defined, used by saved content and queried are three facts.

1. `things`: a BI tool's fields, views, datasets and dashboards, each with the columns that it needs.
2. `columns` puts their SQL through the resolver, and `linking` makes them from a tool's record.
3. `use`: which of them are in use, and which cannot be removed.
4. `layer` holds it all as `ProjectUsage.bi`, and `references` hands it to liveness and to `check`.
5. `cuts`: what goes with a cut. `sightings` and `exposures` match dashboards to the log and to dbt.
"""
