"""BigQuery's SQL."""

from connectors.platforms.syntax import Coercion, OutputNaming, RowValues, Syntax

SYNTAX = Syntax(
    output_naming=OutputNaming.NUMBER,
    unquoted_names=(r"\w(?:-\w+)+",),  # project-1
    temporary_schema="_session",
    system_tables=r"(.*\.)?(information_schema\..*|__tables(_summary)?__)",
    pseudo_columns=r"_table_suffix|_partition(time|date)|_file_name",
    row_values=RowValues.ALWAYS,
    has_array_paths=True,
    aliases_hide_columns=True,
    search_path_setting="@@dataset_id",
    database_setting="@@dataset_project_id",
    routines_need_schema=True,
    functions_run_statements=False,
    coercion=Coercion.DATES,
    value_functions=(
        r"(safe\.)?(aead|deterministic|hll_count|keys|kll_quantiles|net|obj)\.\w+",
        r"safe\.\w+",
        r"(bqutil|bigfunctions)\..*",  # public libraries, which have no access to the caller's tables
    ),
    reading_functions=(r"(safe\.)?(ai|bq|ml)\.\w+",),
)
