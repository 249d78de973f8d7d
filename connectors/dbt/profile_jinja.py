"""The Jinja of profiles.yml, with the names and filters that dbt gives it."""

import ast
import datetime
import hashlib
import itertools
import json
import re
import uuid
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import yaml
from jinja2 import Undefined, pass_context
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.sandbox import SandboxedEnvironment


class MissingVariableError(Exception):
    """Its argument is the environment variable's name."""


class _Environment(SandboxedEnvironment):
    code_generator_class = NativeCodeGenerator


def render(text: str, environment: Mapping[str, str]) -> Any:
    """A text that is one expression gives that expression's value, of whatever type."""
    jinja = _Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
    jinja.filters.update(dict.fromkeys(("as_bool", "as_native", "as_number"), _as_literal), as_text=str)
    parts = list(jinja.from_string(text).generate(_names(environment)))
    if len(parts) == 1 and not isinstance(parts[0], Undefined):
        return parts[0]
    return "".join(map(str, parts))


@pass_context  # or Jinja would work it out while compiling, and make a text of it again
def _as_literal(context: object, value: Any) -> Any:
    try:
        return ast.literal_eval(str(value))
    except (ValueError, SyntaxError):
        return str(value)


def _names(environment: Mapping[str, str]) -> dict[str, Any]:
    def env_var(var: str, default: Any = None) -> Any:
        if var not in environment and default is None:
            raise MissingVariableError(var)
        return environment.get(var, default)

    def say(*_: Any, **__: Any) -> str:
        return ""

    return {
        "env_var": env_var,
        "var": lambda var_name, default: default,  # only dbt's own command line could set one
        "fromjson": _or_default(json.loads),
        "tojson": _or_default(json.dumps),
        "fromyaml": _or_default(yaml.safe_load),
        "toyaml": _or_default(lambda value, sort_keys=False: yaml.safe_dump(value, sort_keys=sort_keys)),
        "set": _or_default(set),
        "set_strict": set,
        "zip": lambda *values, default=None: zip(*values, strict=False),
        "zip_strict": zip,
        "local_md5": lambda value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest(),
        "log": say,
        "print": say,
        "modules": _modules(),
        "flags": {},
        "dbt_version": "",
        "invocation_id": str(uuid.uuid4()),
        "thread_id": "MainThread",
        "run_started_at": datetime.datetime.now(datetime.UTC),
    }


def _or_default(convert: Callable[..., Any]) -> Callable[..., Any]:
    def converted(value: Any, default: Any = None, **options: Any) -> Any:
        try:
            return convert(value, **options)
        except (TypeError, ValueError, yaml.YAMLError):
            return default

    return converted


def _modules() -> dict[str, dict[str, Any]]:
    """Their public names alone, since a module would lead out of the sandbox."""
    modules = [datetime, itertools, re, *([import_module("pytz")] if find_spec("pytz") else [])]
    return {
        module.__name__: {name: getattr(module, name) for name in getattr(module, "__all__", dir(module))}
        for module in modules
    }
