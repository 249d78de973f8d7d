"""The addresses of the report's pages, as its script reads them: see html/script/address.js."""

from urllib.parse import quote


def address(kind: str, *names: str) -> str:
    """Such as `#model:dim_users`. A recommendation's id is an address by itself."""
    parts = "/".join(quote(name, safe=":") for name in names)
    return f"#{quote(kind, safe=':')}{':' if names else ''}{parts}"
