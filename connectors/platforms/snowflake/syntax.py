"""Snowflake's SQL."""

from connectors.platforms.syntax import Coercion, RowValues, Syntax

_VALUE_FUNCTIONS = r"""
    (approx|approximate|array|arrays|base64|bitmap|boolxor|h3|hll|minhash|object|regexp|regr|st)_\w+
    (try_)?(to|as)_(array|binary|boolean|char|date|decfloat|decimal|double|file|geography|geometry|integer|json)
    (try_)?(to|as)_(number|numeric|object|real|time|timestamp(_[lnt]+z)?|uuid|varchar|variant|xml)
    (try_)?(base64_decode|hex_decode|parse|decrypt|encrypt)(_\w+)?
    (date|time|timestamp(_[lnt]+z|_?tz)?)_?from_?parts bit(and|or|xor|not|shiftleft|shiftright)(_?agg)?
    conditional_(change|true)_event (md5|sha1|sha2)(_\w+)? (day|week|year)(of)?(week|year|month|name)?(iso)?
    get(_ddl|_ignore_case|_path|_query_operator_stats|bit|date|variable)?
    get_(absolute_path|presigned_url|relative_path|stage_location) build_(scoped|stage)_file_url vector_\w+
    all_user_names check_json check_xml collation compress decompress_\w+ directory div0 div0null editdistance
    explain_json extract_semantic_categories factorial flatten generator grouping_id hash hash_agg haversine
    hex_encode infer_schema insert invoker_role invoker_share jarowinkler_similarity json_extract_path_text
    kurtosis last_query_id last_transaction like ilike rlike mode monthname next_day normal nullifzero
    octet_length policy_context previous_day randstr ratio_to_report reduce result_scan rtrimmed_length search
    search_ip seq[1248] skew soundex\w* space split_to_table square strip_null_value strtok\w*
    sys_connect_by_path sys_context sysdate systimestamp time_slice typeof uniform uuid_string validate
    variance_(pop|samp) width_bucket xmlget zeroifnull zipf (.*\.)?information_schema\.\w+
    system\$(clustering_\w+|get_tag\w*|typeof|wait|cancel_\w+|log\w*)
    is_(array|binary|boolean|char|date|date_value|decimal|double|integer|null_value|object|real|time\w*|varchar)
    is_(\w+_in_session|granted_to_invoker_role) map_(cat|contains_key|delete|entries|insert|keys|pick|size)
    current_(account\w*|available_roles|client|database|ip_address|organization\w*|region|role\w*|schemas?)
    current_(secondary_roles|session|statement|transaction|user|version|warehouse)
    bitcount fl_\w+ get_lineage interpolate_(bfill|ffill|linear) prompt regexp
"""
_RESERVED = (
    "alter connect delete drop increment insert minus regexp revoke rlike row sample start trigger update "
    "values whenever"
)

SYNTAX = Syntax(
    log_limits=(range(99_990, 100_001), range(102_390, 102_401)),  # an export may trim a little more
    unquoted_names=(r"@[\w~%][^\s'\",;()]*",),  # @stage//path
    reserved_words=tuple(_RESERVED.split()),
    logs_database=True,
    default_schema="public",
    fallback_schemas=("public",),
    views_use_own_schema=True,
    renames_in_place=False,
    system_tables=r"(.*\.)?information_schema\..*|snowflake\.\w+\..*|dual",
    pseudo_columns=r"metadata\$.*",
    row_values=RowValues.NEVER,
    has_column_numbers=True,
    functions_run_statements=False,
    coercion=Coercion.ARGUMENTS,
    views_fix_their_width=True,
    value_functions=tuple(_VALUE_FUNCTIONS.split()),
    reading_functions=(r"system\$\w+", r"snowflake\.\w+\.\w+", r"ai_\w+"),
    query_functions=("to_query", r"system\$query_reference"),
)
