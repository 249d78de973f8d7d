"""PostgreSQL's SQL."""

from connectors.platforms.syntax import Coercion, OutputNaming, Syntax

_VALUE_FUNCTIONS = r"""
    (_?pg|array|bit|bool|enum|gen_random|inet|jsonb?|justify|lo|range|regexp|regr|st|txid|uuid)_\w+
    (pg_catalog|information_schema)\.(?!\w+_to_xml|ts_stat|ts_rewrite)\w+ has_\w+_privilege
    (col|obj|shobj)_description make_(date|interval|time|timestamp|timestamptz)
    to_(ascii|char|date|hex|jsonb?|number|reg\w+|timestamp|ts\w+) (clock|statement|transaction)_timestamp
    (date|int4|int8|num|ts|tstz)(multi)?range (lower|upper)_in[cf] (phrase|plain|websearch_)to_tsquery
    ts_(delete|filter|headline|lexize|rank|rank_cd) quote_(ident|literal|nullable) (get|set)_(bit|byte)
    a?(sin|cos|tan|cot)[dh]? atan2d? sha(224|256|384|512) xml\w+ xpath\w* num_(non)?nulls
    (curr|last|next|set)val (float|int)[248] (word_|strict_word_)?similarity convert(_from|_to)?
    (octet|char)_length abbrev acldefault aclexplode age all any area bool box broadcast btrim cardinality
    center circle crypt date_bin date_part diameter digest div every factorial family format format_type gcd
    gen_salt generate_subscripts height hmac host hostmask hstore isempty isfinite lcm line lseg masklen
    min_scale mod mode name netmask network normalize now npoints numnode oid oidvectortypes parse_ident path
    point polygon radius random_normal row row_security_active row_to_json scale set_config set_masklen
    setseed setweight some string_to_table strip text timeofday timezone trim_array trim_scale unaccent unistr
    version width width_bucket hashtext(extended)? time_bucket\w* levenshtein
    current_(database|query|schemas?|setting) bpchar cidr money numeric timestamptz timetz varchar
    is_normalized tsvector_to_array getdatabaseencoding (like|similar|similar_to)_escape range list
"""

SYNTAX = Syntax(
    output_naming=OutputNaming.FUNCTION,
    borrows_reserved_words="duckdb",
    name_bytes=63,
    logs_database=True,
    logs_search_path=True,
    default_schema="public",
    temporary_schema="pg_temp",
    system_tables=r"(.*\.)?(information_schema|pg_catalog)\..*|pg_\w+",
    pseudo_columns="ctid|xmin|xmax|cmin|cmax|tableoid",
    views_pin_stars=True,
    views_take_writes=True,
    has_settings=True,
    search_path_setting="search_path",
    coercion=Coercion.LITERALS,
    value_functions=tuple(_VALUE_FUNCTIONS.split()),
    query_functions=(
        r"(\w+\.)?((table|query)_to_xml\w*|ts_stat|ts_rewrite)",
        r"(\w+\.)?(crosstab\d?|connectby|dblink|dblink_exec)",  # of extensions
    ),
)
