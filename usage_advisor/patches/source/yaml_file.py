"""One of the project's YAML files, edited in the workspace."""

from collections.abc import Sequence
from typing import Any

import yaml

from connectors.yaml_text.editor import YamlEditor
from connectors.yaml_text.loading import Keys
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import comments
from usage_advisor.patches.source.yaml_sections import HEAD, Section, sections
from usage_advisor.patches.workspace import Workspace


class YamlFile(YamlEditor):
    def __init__(self, workspace: Workspace, path: str) -> None:
        self._workspace, self.path = workspace, path
        try:
            super().__init__(self._read(), path, like=workspace.base(path) or "")
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise Declined(f"{path} is not valid YAML") from error

    def entries(self, *keys: str | int) -> list[tuple[Keys, dict[str, Any]]]:
        """The mappings in a list, each with its keys."""
        items = self.get(*keys)
        listed = enumerate(items if isinstance(items, list) else [])
        return [((*keys, index), item) for index, item in listed if isinstance(item, dict)]

    def delete(self, entries: Sequence[Keys]) -> None:
        """A list that would be left empty goes too, and so does a file."""
        if entries:
            self.remove(entries, lambda holder: isinstance(self.get(*holder), list))
            if self.data.keys() <= {"version"} and "#" not in self.text:
                self._write(None)

    def _with_comment(self, start: int, keys: Keys) -> int:
        item = self.get(*keys)
        if not (isinstance(keys[-1], int) and isinstance(item, dict)):
            return start
        is_followed = keys[-1] + 1 < len(self.get(*keys[:-1]))
        name = str(item.get("name")).lower()
        above = comments.above(self.text, start, name, has_followers=is_followed, line=comments.YAML)
        return next((edit.start for edit in above), start)

    def _changed(self) -> None:
        self._write(self.text)

    def _read(self) -> str:
        return self._workspace.read(self.path) or ""

    def _write(self, text: str | None) -> None:
        self._workspace.write(self.path, text)

    def _declined(self) -> Declined:
        return Declined(f"its entry in {self.path} cannot be edited cleanly, as with YAML anchors")


class YamlSection(YamlFile):
    """One model's entry in a file with others, as if it were alone there."""

    def __init__(self, workspace: Workspace, path: str, section: Section) -> None:
        self._section = section
        super().__init__(workspace, path)

    def delete(self, entries: Sequence[Keys]) -> None:
        if list(entries) != [("models", 0)]:
            super().delete(entries)
            return
        workspace, path = self._workspace, self.path
        listed = list((sections(workspace.base(path) or "") or {}).values())
        if self._section != listed[-1]:
            for span in self._section:
                workspace.write_part(path, span, "")
        else:  # the gap before it goes instead, and with the only one the list
            file = YamlFile(workspace, path)
            file.delete([file.entries("models")[-1][0]])

    def _read(self) -> str:
        return HEAD + self._workspace.read_part(self.path, self._section.entry)

    def _write(self, text: str | None) -> None:
        self._workspace.write_part(self.path, self._section.entry, (text or "").removeprefix(HEAD))
