"""Prints the JSON Schema of the report's data, from which `make lint` makes the script's types."""

import json

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from reports.html.document import ModelDetail, Page


class Archive(BaseModel):
    page: Page
    details: list[ModelDetail]


class AsWritten(GenerateJsonSchema):
    def field_is_required(self, field, total):
        return True  # those with defaults are written too

    def field_title_should_be_set(self, schema):
        return False  # or each field would become a type of that name


if __name__ == "__main__":
    print(json.dumps(Archive.model_json_schema(schema_generator=AsWritten)))
