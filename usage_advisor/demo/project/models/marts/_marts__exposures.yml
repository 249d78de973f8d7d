version: 2

exposures:
  - name: board_pack
    label: Board pack
    type: dashboard
    description: The figures that go to the board each quarter.
    url: https://bi.quillbeam.example/dashboard/3
    owner:
      name: Finance
      email: finance@quillbeam.example
    depends_on:
      - ref('rpt_board_metrics')
