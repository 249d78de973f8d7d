"""The `vars` of dbt_project.yml, which the manifest leaves out."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from connectors.dbt.jinja.values import Value


def project_settings(folder: Path | None) -> dict[str, Any]:
    """dbt_project.yml, or nothing if it cannot be read."""
    import yaml

    try:
        settings = yaml.safe_load((folder / "dbt_project.yml").read_bytes()) if folder else None
    except (OSError, yaml.YAMLError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def read_variables(root: Path | None, packages: Collection[str]) -> dict[str, list[Value]]:
    """Each one's values: for the whole project, and for single packages."""
    installed = sorted(root.glob("dbt_packages/*/")) if root else []
    variables: dict[str, list[Value]] = defaultdict(list)
    for folder in (root, *installed):
        declared = project_settings(folder).get("vars")
        for key, value in declared.items() if isinstance(declared, dict) else ():
            scoped = value if key in packages and isinstance(value, dict) else {key: value}
            for name, setting in scoped.items():
                variables[str(name)].append(setting)
    return dict(variables)
