"""Validates manifests against the models of schema.py, without building those models.

Importing pydantic's model machinery and building them takes a third of an ingest. Their compiled
form is therefore kept in validators.json, and run by the same engine. After a change to
schema.py, `just validators` writes it again; a test fails until then.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from pydantic_core import SchemaValidator

from etl.models import Json

COMPILED = Path(__file__).with_name("validators.json")


@cache
def validators() -> dict[str, Callable[[Json], object]]:
    """For each kind, a function that raises pydantic's ValidationError for a bad manifest."""
    return {
        kind: SchemaValidator(model["schema"], model["config"]).validate_python
        for kind, model in orjson.loads(COMPILED.read_bytes()).items()
    }


def compile_models() -> bytes:
    from etl.transform.schema import Manifest

    lines = []
    for model in Manifest.__subclasses__():
        core = _data_only(model.__pydantic_core_schema__, {})
        compiled = {"schema": core["schema"], "config": core["config"]}
        lines.append(orjson.dumps({model.__name__: compiled}, option=orjson.OPT_SORT_KEYS)[1:-1])
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def _data_only(schema: Any, shared: Json) -> Any:
    """Drops what names Python objects. Checks are plain data, and orjson refuses anything else."""
    if isinstance(schema, list):
        return [_data_only(item, shared) for item in schema]
    if not isinstance(schema, dict):
        return schema
    match schema.get("type"):
        case "definitions":
            return _data_only(schema["schema"], {d["ref"]: d for d in schema["definitions"]})
        case "definition-ref":
            return _data_only(shared[schema["schema_ref"]], shared)
        case str():
            schema = {k: v for k, v in schema.items() if k not in ("cls", "ref", "metadata")}
    return {key: _data_only(value, shared) for key, value in schema.items()}


if __name__ == "__main__":
    COMPILED.write_bytes(compile_models())
