"""The connection that a dbt project already has, in profiles.yml."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from connectors.dbt.environment import dbt_environment, dbt_flag
from connectors.dbt.profile_jinja import MissingVariableError, render
from connectors.errors import InputError


class _Rendered(Mapping[str, Any]):
    """A mapping of a file, whose values are rendered when asked for: one that we never use cannot fail."""

    def __init__(self, raw: Mapping[str, Any], path: Path, environment: Mapping[str, str]) -> None:
        self._raw, self._path, self._environment = raw, path, environment

    def __iter__(self) -> Iterator[str]:
        return iter(self._raw)

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, key: str) -> Any:
        value = self._raw[key]
        try:
            return self._render(value)
        except MissingVariableError as error:
            raise InputError(
                f"`{key}` in {self._path} needs the environment variable {error}. Set it."
            ) from None
        except Exception:  # a template can raise anything, in words that may quote a secret
            if key == "password":  # dbt then takes it as it is written
                return value
            raise InputError(
                f"`{key}` in {self._path} has Jinja that cannot be rendered. Correct it."
            ) from None

    def _render(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._render(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._render, value))
        return render(value, self._environment) if isinstance(value, str) else value


def load_target(project_root: Path, target: str | None = None) -> Mapping[str, Any] | None:
    """One target's settings, found and rendered as dbt does; None if the project has no profile here."""
    environment = dbt_environment(project_root)
    path = _profiles_file(project_root, dbt_flag("PROFILES_DIR", environment))
    project_file = project_root / "dbt_project.yml"
    if path is None or not project_file.is_file():
        return None
    project = _Rendered(_read(project_file), project_file, environment)
    name = dbt_flag("PROFILE", environment) or project.get("profile")
    profile = _read(path).get(str(name))
    if not isinstance(profile, dict):
        return None
    target = (
        target
        or dbt_flag("TARGET", environment)
        or _Rendered(profile, path, environment).get("target", "default")
    )
    outputs = profile.get("outputs")
    settings = outputs.get(target) if isinstance(outputs, dict) else None
    if not isinstance(settings, dict):
        raise InputError(f"The profile `{name}` in {path} has no target `{target}`. Add it, or name another.")
    return _Rendered(settings, path, environment)


def _profiles_file(project_root: Path, chosen: str | None) -> Path | None:
    folders = [Path(chosen).expanduser()] if chosen else [project_root, Path.cwd(), Path.home() / ".dbt"]
    return next((folder / "profiles.yml" for folder in folders if (folder / "profiles.yml").is_file()), None)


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
