"""Edits of entries in a tool's YAML, each giving the new text of every file that changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from connectors.bi.entries import Document, Entry
from connectors.yaml_text.editor import YamlEditor
from connectors.yaml_text.loading import Keys


def without(entries: Iterable[Entry], optional: Collection[str]) -> dict[str, str]:
    """What is left empty stays as `[]` or `{}`, unless its key is `optional`."""
    texts = {}
    for editor, doomed in _by_file(entries):
        editor.remove(doomed, lambda holder: holder[-1] in optional)
        texts[editor.path] = editor.text
    return texts


def switched_on(entries: Iterable[Entry]) -> dict[str, str]:
    """Each entry is then there, and is `true`."""
    texts = {}
    for editor, wanted in _by_file(entry for entry in entries if entry.value is not True):
        editor.put(dict.fromkeys(wanted, True))
        texts[editor.path] = editor.text
    return texts


def _by_file(entries: Iterable[Entry]) -> Iterator[tuple[YamlEditor, list[Keys]]]:
    grouped: dict[Document, list[Keys]] = defaultdict(list)
    for entry in entries:
        grouped[entry.document].append(entry.keys)
    return ((YamlEditor(document.text, document.path), keys) for document, keys in grouped.items())
