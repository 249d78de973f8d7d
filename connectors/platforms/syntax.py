"""How a platform's SQL departs from what sqlglot's dialect already says."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

CUT_SHORT = "\n<cut short>"  # put at the end of a text of which a log is known to lack a part


class RowValues(Enum):
    """When a table's own name stands for its whole row, as in `to_json(t)`."""

    NEVER = auto()
    UNLESS_A_COLUMN = auto()  # has that name
    ALWAYS = auto()


class OutputNaming(Enum):
    """What an expression is called, when it is selected without an alias."""

    TEXT = auto()  # its own SQL
    FUNCTION = auto()  # its function, or the column that it casts
    NUMBER = auto()  # `f0_`, `f1_`


class Coercion(IntEnum):
    """How far a value is cast, unasked, to the type that its use needs. Each takes in those before it."""

    DATES = auto()  # only a string literal, and only to a date or a time
    LITERALS = auto()  # a string literal to any type, and a date to a timestamp
    COMPARISONS = auto()  # any text that is compared, and booleans to and from numbers
    ARGUMENTS = auto()  # a function's arguments, to and from text


@dataclass(frozen=True)
class Syntax:
    """The defaults are standard SQL. Patterns are regular expressions for the whole of a lower-cased name."""

    # Texts
    log_limits: tuple[range, ...] = ()  # lengths at which the log cuts a text
    unquoted_names: tuple[str, ...] = ()  # patterns for names that seem to hold a comment or a value
    reserved_words: tuple[str, ...] = ()  # that sqlglot does not list
    borrows_reserved_words: str | None = None  # from this dialect of sqlglot's
    name_bytes: int | None = None  # a longer name is silently cut to this

    # Finding a table
    logs_database: bool = False  # the log's is the one in which names were looked up
    logs_search_path: bool = False  # and its schemas, where it gives any, are all that were searched
    default_schema: str | None = None  # of a database, when none is chosen
    fallback_schemas: tuple[str, ...] = ()  # searched after the session's
    temporary_schema: str | None = None  # without one, a temporary table hides its namesake
    views_use_own_schema: bool = False  # for the names in their SQL, rather than the session's
    renames_in_place: bool = True  # a bare new name stays in the old one's schema, not the session's
    system_tables: str = r"(.*\.)?information_schema\..*"  # as a query writes them

    # Binding a column
    pseudo_columns: str = ""  # a pattern for those that no catalog lists
    row_values: RowValues = RowValues.UNLESS_A_COLUMN
    has_column_numbers: bool = False  # `$1` is the first column, and no parameter
    has_array_paths: bool = False  # `FROM t, t.items` unnests a column
    output_naming: OutputNaming = OutputNaming.TEXT
    aliases_hide_columns: bool = False  # in GROUP BY, HAVING and ORDER BY

    coercion: Coercion = Coercion.COMPARISONS
    views_pin_stars: bool = False  # a view depends on all that each `*` in it gave, used or not
    views_take_writes: bool = False  # INSERT, UPDATE and DELETE go through to the table under it
    views_fix_their_width: bool = False  # a view fails once its `*` gives more columns than it did

    # Sessions
    has_settings: bool = False  # `SET name = ...` changes a setting, unless the name has a dot
    search_path_setting: str | None = None  # which holds the schemas of bare names
    database_setting: str | None = None

    # Functions
    routines_need_schema: bool = False  # so a bare name is a built-in or temporary function's
    functions_run_statements: bool = True  # in languages other than SQL, as procedures do
    value_functions: tuple[str, ...] = ()  # patterns for built-ins that sqlglot lacks and that read no table
    reading_functions: tuple[str, ...] = ()  # and for those that may read a table which a string names
    query_functions: tuple[str, ...] = ()  # and for those that run a string
