"""A LookML project's files: its constants, and which files each of its models includes."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from connectors.bi.files import paths_under
from connectors.bi.looker.syntax import LookmlError, Node, parse
from connectors.bi.record import Place, Unreadable
from connectors.bi.tool import Site

Texts = Callable[[str], str | Unreadable]

NO_MODEL = ""  # the scope of the files that no model includes
_CONSTANT = re.compile(r"@\{\s*(\w+)\s*\}")
_GENERATED = re.compile(r"(?i)^\s*#.*(do not (manually )?(edit|modify)|@generated)", re.MULTILINE)
_SWALLOWED = re.compile(
    r"\n[ \t]*(?:(?:dimension|dimension_group|measure|join|view|explore):\s*\+?\w+\s*\{|sql(?:_on)?:\s)"
)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


class LookmlProject:
    def __init__(self, site: Site, texts: Texts):
        self.unreadable: list[Unreadable] = []
        self.files: dict[str, Node] = {}  # by path: its own, and the imported ones that it includes
        self.read_only: set[str] = set()  # paths of imported and generated files
        self._texts = texts
        self._root = site.settings.path or Path()
        self._imports = site.settings.imports
        self._listed = {
            root: list(paths_under(site.folder, root, "*.lkml", "*.lookml"))
            for root in (self._root, *self._imports.values())
        }
        self._roots = {path: root for root, paths in reversed(self._listed.items()) for path in paths}
        self._included: dict[str, list[str]] = {}
        self._tried: set[str] = set()
        self.own = [path for path in self._listed[self._root] if path.endswith(".lkml") and self._load(path)]
        self.dashboards = [path for path in self._listed[self._root] if path.endswith(".dashboard.lookml")]
        manifests = [p for p in self._roots if posixpath.basename(p) == "manifest.lkml" and self._load(p)]
        self._names = {self.files[p].text("project_name"): self._roots[p] for p in manifests} | {
            **self._imports
        }
        settings = (node for path in manifests for node in self.files[path].walk())  # its own come last
        self._constants = {n.value: n.text("value") for n in settings if n.key.endswith("constant")}
        self.scopes = self._scopes()
        if not self._listed[self._root]:
            self.unreadable.append(Unreadable(place=Place(self._root.as_posix()), problem="it has no LookML"))

    def with_constants(self, text: str) -> str:
        """One that no manifest defines is a value that we do not know, as a user attribute is."""
        return _CONSTANT.sub(lambda found: self._constants.get(found[1], "{{ constant }}"), text)

    def included_by(self, include: Node) -> list[str] | None:
        """None if it names a project that is not at hand."""
        root, pattern = self._roots[include.path], include.value
        project, _, rest = pattern.lstrip("/").partition("/")
        if pattern.startswith("//") and project not in self._names:
            return None
        # A project may also name itself, after a single slash.
        if pattern.startswith("//") or (pattern[:1] == "/" and self._names.get(project) == root):
            root, pattern = self._names[project], f"/{rest}"
        start = root.expanduser().as_posix() if pattern[:1] == "/" else posixpath.dirname(include.path)
        wanted = posixpath.normpath(posixpath.join(start, pattern.lstrip("/")))
        if "*" not in wanted:
            return [p for p in (wanted, f"{wanted}.lkml", f"{wanted}.lookml") if p in self._roots]
        return list(filter(_glob(wanted).fullmatch, self._listed[root]))

    def _load(self, path: str) -> bool:
        if path not in self._tried:
            self._tried.add(path)
            text = self._texts(path)
            parsed = _parsed(text, path) if isinstance(text, str) else text
            if isinstance(parsed, Unreadable):
                self.unreadable.append(parsed)
            else:
                self.files[path] = parsed
                self.unreadable += _unclosed(parsed)
                if self._roots[path] != self._root or _GENERATED.search(str(text)[:500]):
                    self.read_only.add(path)
        return path in self.files

    def _scopes(self) -> dict[str, list[str]]:
        """Each model's files, in the order in which their refinements apply."""
        models = [path for path in self.own if path.endswith(".model.lkml")]
        scopes = {posixpath.basename(path).partition(".")[0].lower(): self._from([path]) for path in models}
        seen = {path for paths in scopes.values() for path in paths}
        return scopes | {NO_MODEL: self._from(path for path in self.own if path not in seen)}

    def _from(self, starts: Iterable[str]) -> list[str]:
        """Each file after those that it includes."""
        ordered: dict[str, None] = {}
        entered: set[str] = set()
        stack = list(starts)[::-1]
        while stack:
            if (path := stack[-1]) in entered:
                ordered[stack.pop()] = None
            else:
                entered.add(path)
                stack += [other for other in reversed(self._includes(path)) if other not in entered]
        return list(ordered)

    def _includes(self, path: str) -> list[str]:
        if path not in self._included:
            found = [other for include in self.files[path].all("include") for other in self._follow(include)]
            self._included[path] = [other for other in found if other.endswith(".lkml") and self._load(other)]
        return self._included[path]

    def _follow(self, include: Node) -> list[str]:
        paths = self.included_by(include)
        if paths is None:
            project = include.value[2:].partition("/")[0]
            problem = f"it includes the project `{project}`, which `imports` in `[[bi]]` does not name"
            if all(known.problem != problem for known in self.unreadable):
                self.unreadable.append(Unreadable(place=include.place, problem=problem))
        elif not paths and "*" not in include.value and ".dashboard" not in include.value:
            problem = f"it includes `{include.value}`, which is missing"
            self.unreadable.append(Unreadable(place=include.place, problem=problem))
        return paths or []

    def nodes(self, key: str, paths: Iterable[str]) -> Iterator[Node]:
        return (node for path in paths for node in self.files[path].all(key))


@lru_cache(maxsize=8192)  # `apply` reads the files again, for each cut that a report shows
def _parsed(text: str, path: str) -> Node | Unreadable:
    try:
        return parse(text, path)
    except LookmlError as error:
        return Unreadable(
            place=Place(path, error.line), problem=error.problem, text=text, is_total="extends" in text
        )


@lru_cache(maxsize=8192)
def _unclosed(file: Node) -> list[Unreadable]:
    """An expression that lacks its `;;` runs on over the next field, which is then lost."""
    return [
        Unreadable(place=node.place, problem="a `;;` is missing", text=f"{block.name} {node.value}")
        for block in file.children
        for node in block.walk()
        if "\n" in node.value and _SWALLOWED.search(node.value)
    ]


def _glob(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|\*\*|\*)", re.sub(r"\*{3,}", "**", pattern))
    return re.compile("".join(_GLOB.get(part) or re.escape(part) for part in parts) + r"(\.lkml|\.lookml)?")
