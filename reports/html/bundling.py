"""The script's modules as one text, so that the page loads nothing, and installing needs no Node.

The modules keep to two forms: `import { a, b } from "./module.js"`, and `export` before a `const` or
a `function`. Each becomes a function of its own, so its other names stay private.
"""

import posixpath
import re
from importlib import resources

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|function) (\w+))", re.MULTILINE)


def bundle(entry: str) -> str:
    modules: dict[str, str] = {}
    _add(entry, modules)
    return "const modules = {};\n" + "".join(modules.values())


def _add(path: str, modules: dict[str, str]) -> None:
    """After all that it imports."""

    def imported(found: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
        if other not in modules:
            _add(other, modules)
        return f'const {found[1]} = modules["{other}"];'

    source = resources.files(__package__).joinpath("script", *path.split("/")).read_text(encoding="utf-8")
    exports = ", ".join(found[2] for found in _EXPORT.finditer(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(imported, source))
    modules[path] = f'modules["{path}"] = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n'
