"""`advisor init`: a commented advisor.toml, which changes nothing until a line is uncommented."""

from importlib.resources import files
from pathlib import Path

from connectors.atomic_write import write_atomically
from connectors.errors import InputError
from connectors.platforms.connecting import connectors
from usage_advisor.config import FILE_NAME
from usage_advisor.inputs import Inputs


def init(inputs: Inputs) -> Path:
    path = inputs.locate(FILE_NAME)
    if path.exists():
        raise InputError(f"{path} exists, and was left as it is. Edit it, or remove it to start again.")
    general = files(__package__).joinpath(FILE_NAME).read_text("utf-8")
    sections = [f"[{dialect}]\n{connector.template}" for dialect, connector in connectors().items()]
    write_atomically(path, "\n".join([general, *sections]).encode())
    return path
