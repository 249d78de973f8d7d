# Quillbeam is an invented company, and all of its data is synthetic.
# To build it with dbt-duckdb, in this folder: dbt seed && dbt build
name: quillbeam
version: "1.0.0"
profile: quillbeam

flags:
  send_anonymous_usage_stats: false

seeds:
  quillbeam:
    +schema: raw

snapshots:
  quillbeam:
    +schema: marts
    +tags: [daily]

models:
  quillbeam:
    staging:
      +schema: staging
      +materialized: view
    intermediate:
      +schema: intermediate
      +materialized: table
    marts:
      +schema: marts
      +materialized: table
