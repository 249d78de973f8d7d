"""What a Snowflake warehouse costs while it runs."""

# Standard warehouses, by the size as QUERY_HISTORY spells it, upper-cased and without its hyphen.
CREDITS_PER_HOUR = {
    "XSMALL": 1,
    "SMALL": 2,
    "MEDIUM": 4,
    "LARGE": 8,
    "XLARGE": 16,
    "2XLARGE": 32,
    "3XLARGE": 64,
    "4XLARGE": 128,
    "5XLARGE": 256,
    "6XLARGE": 512,
}


def estimated_credits_sql(size: str, milliseconds: str) -> str:
    """SQL, for Snowflake or DuckDB, for a query's credits had it run alone. Null for an unknown size."""
    rates = " ".join(f"when '{name}' then {rate}" for name, rate in CREDITS_PER_HOUR.items())
    return f"{milliseconds} / 3600000 * case replace(upper({size}), '-', '') {rates} end"
