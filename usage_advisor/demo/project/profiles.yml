quillbeam:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: analytics.duckdb
      schema: marts
      threads: 1
      config_options:
        autoinstall_known_extensions: false
