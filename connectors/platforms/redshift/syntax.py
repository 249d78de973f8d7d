"""Redshift's SQL."""

from connectors.platforms.syntax import OutputNaming, RowValues, Syntax

_VALUE_FUNCTIONS = r"""
    (pg|array|bit|bool|h3|hll|is|json|regexp|st)_\w+ (pg_catalog|information_schema)\.\w+ has_\w+_privilege
    current_\w+ (date|timestamp|timestamptz|interval)_cmp\w* (from|to)_(hex|varbyte|varbinary) decimal_\w+
    bpcharcmp btrim can_json_parse checksum crc32 d(exp|log1|log10) date_part date_part_year difference
    farmfingerprint64 fnv_hash func_sha1 get_array_length getbit hll murmur3_32_hash now nvl2 octetindex
    octet_length quote_(ident|literal) ratio_to_report replicate set_config size slice_num split_to_array
    strtol subarray sysdate text_to_(int|numeric)_alt textlen timeofday timezone version format_type
"""

SYNTAX = Syntax(
    output_naming=OutputNaming.FUNCTION,
    name_bytes=127,
    logs_database=True,
    default_schema="public",
    system_tables=r"(.*\.)?(information_schema|pg_catalog|pg_internal)\..*|(pg|st[lv]|sv[lv]|svcs|sys)_\w+",
    row_values=RowValues.NEVER,
    has_array_paths=True,
    has_settings=True,
    search_path_setting="search_path",
    functions_run_statements=False,
    value_functions=tuple(_VALUE_FUNCTIONS.split()),
)
