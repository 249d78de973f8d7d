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


def credits_per_hour(size: str | None) -> int | None:
    return CREDITS_PER_HOUR.get((size or "").upper().replace("-", ""))


def estimated_credits_sql(size: str, run_time: str, elapsed: str) -> str:
    """SQL, for Snowflake or DuckDB, for a query's credits had it run alone. Times are in milliseconds.

    A quick one that needed no warehouse is free. For any other without a known size, it is null.
    """
    rates = " ".join(f"when '{name}' then {rate}" for name, rate in CREDITS_PER_HOUR.items())
    return f"""case when {size} is null and coalesce({run_time}, {elapsed}) < 1000 then 0
        else {run_time} / 3600000 * case replace(upper({size}), '-', '') {rates} end end"""
