"""Databricks' SQL."""

from connectors.platforms.syntax import RowValues, Syntax

_VALUE_FUNCTIONS = r"""
    (ai|approx|array|arrays|bit|bitmap|h3|hll|map|regexp|regr|st|try|unix|url|xpath)_\w+ variant_\w+
    (from|to|schema_of|make|current|timestamp|aes|zstd)_\w+ is_(account_group_)?member parse_(json|url)
    (pos)?explode(_outer)? inline(_outer)? stack json_tuple json_object_keys json_array_length range sequence
    aggregate cardinality conv crc32 date_from_unix_date elt every exists find_in_set forall format_number
    hash hypot isnotnull isnull java_method luhn_check mask monotonically_increasing_id named_struct now
    percentile pmod printf randn reflect secret sentences session_user sha shuffle slice some typeof weekday
    window xxhash64 zip_with transform_(keys|values) nanvl bround rint signum
"""

SYNTAX = Syntax(
    default_schema="default",
    system_tables=r"(.*\.)?information_schema\..*|system\.\w+\..*",
    pseudo_columns="_metadata|_change_type|_commit_version|_commit_timestamp",
    row_values=RowValues.NEVER,
    functions_run_statements=False,
    value_functions=tuple(_VALUE_FUNCTIONS.split()),
    reading_functions=("table_changes", "vector_search", "event_log"),
)
