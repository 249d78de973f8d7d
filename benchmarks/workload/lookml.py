"""A view and an explore for each mart, and one dashboard on the last."""

_SIZE = """  dimension: size {
    sql: CASE WHEN ${amount_value} > 500 THEN 'large' ELSE 'small' END ;;
  }
"""


def lookml_files(marts, columns):
    *others, last = marts
    explores = [f"explore: {mart} {{}}\n" for mart in others]
    explores.append(
        f"explore: {last} {{ join: stg_3 {{ sql_on: ${{{last}.parent_id}} = ${{stg_3.id}} ;; }} }}\n"
    )
    tile = f"  - {{name: sizes, model: bench, explore: {last}, fields: [{last}.size, stg_3.id]}}\n"
    return {
        **{f"lookml/{mart}.view.lkml": _view("marts", mart, columns) for mart in marts},
        "lookml/stg_3.view.lkml": _view("staging", "stg_3", columns),
        "lookml/bench.model.lkml": 'include: "*.view"\ninclude: "*.dashboard"\n' + "".join(explores),
        "lookml/sizes.dashboard.lookml": f"- dashboard: sizes\n  elements:\n{tile}",
    }


def _view(schema, table, columns):
    fields = "".join(f"  dimension: {name} {{\n    sql: ${{TABLE}}.{name} ;;\n  }}\n" for name in columns)
    return f"view: {table} {{\n  sql_table_name: {f'dw.{schema}.{table}'.upper()} ;;\n{fields}{_SIZE}}}\n"
