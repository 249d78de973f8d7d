"""The connection that a dbt project already has, in profiles.yml."""

import os
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from connectors.errors import InputError


def load_target(project_root: Path, target: str | None = None) -> dict[str, Any] | None:
    """One target's settings, found and rendered as dbt does; None if the project has no profile here."""
    chosen = os.environ.get("DBT_PROFILES_DIR")
    folders = [Path(chosen).expanduser()] if chosen else [project_root, Path.home() / ".dbt"]
    path = next((folder / "profiles.yml" for folder in folders if (folder / "profiles.yml").is_file()), None)
    project_file = project_root / "dbt_project.yml"
    if path is None or not project_file.is_file():
        return None
    name = os.environ.get("DBT_PROFILE") or _render(
        _read(project_file).get("profile"), "profile", project_file
    )
    profile = _read(path).get(str(name))
    if not isinstance(profile, dict):
        return None
    target = (
        target or os.environ.get("DBT_TARGET") or _render(profile.get("target", "default"), "target", path)
    )
    outputs = profile.get("outputs")
    settings = outputs.get(target) if isinstance(outputs, dict) else None
    if not isinstance(settings, dict):
        raise InputError(f"The profile `{name}` in {path} has no target `{target}`. Add it, or name another.")
    return {key: _render(value, key, path) for key, value in settings.items()}


def _read(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    except (yaml.YAMLError, ValueError) as error:  # its words quote the file, which holds secrets
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Correct it."
        ) from None
    return content if isinstance(content, dict) else {}


def _render(value: Any, key: str, path: Path) -> Any:
    def env_var(var: str, default: Any = None) -> Any:
        if var not in os.environ and default is None:
            raise InputError(f"`{key}` in {path} needs the environment variable {var}. Set it.")
        return os.environ.get(var, default)

    if isinstance(value, dict):
        return {inner: _render(item, inner, path) for inner, item in value.items()}
    if not isinstance(value, str):
        return value
    jinja = SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    jinja.filters.update(dict.fromkeys(("as_text", "as_number", "as_bool", "as_native"), lambda text: text))
    try:
        return jinja.from_string(value).render(env_var=env_var, var=lambda name, default: default)
    except (TemplateError, TypeError, ValueError, ArithmeticError):  # their words may quote a secret
        raise InputError(
            f"`{key}` in {path} has Jinja that cannot be rendered. Use env_var() only."
        ) from None
