"""The environment variables that dbt would see."""

import os
from collections.abc import Mapping
from pathlib import Path

from connectors.errors import InputError


def dbt_environment(project_root: Path) -> dict[str, str]:
    """The process's own win over those of `.env`, in the working folder or else the project's."""
    path = next((path for path in (Path(".env"), project_root / ".env") if path.is_file()), None)
    if not path:
        return dict(os.environ)
    from dotenv import dotenv_values

    try:
        saved = dotenv_values(path, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:  # its words may quote a secret
        raise InputError(
            f"{path} cannot be read ({type(error).__name__}). Save it as UTF-8, where you may read it."
        ) from None
    return {name: value for name, value in saved.items() if value is not None} | dict(os.environ)


def dbt_flag(name: str, environment: Mapping[str, str]) -> str | None:
    """Such as TARGET. From dbt 1.11, the longer prefix wins."""
    return environment.get(f"DBT_ENGINE_{name}") or environment.get(f"DBT_{name}") or None
