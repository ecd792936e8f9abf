"""The OpenAPI description, made from the operations' own types."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec

from idas.api.messages import Failure
from idas.api.operations import OPERATIONS, Operation

PREFIX = "/api/v1"
_FAILURES = {
    400: "The request does not fit this description",
    401: "The token is missing or unknown",
    403: "The token may not edit, or the connection is not private",
    404: "There is no such listing, or no routing model",
    409: "Somebody else has changed the listing meanwhile",
    413: "The request is too large",
    422: "The request is well formed, but cannot be carried out",
    429: "The token has made too many requests",
    503: "The service is busy, or its database is down",
}


@cache
def parts(operation: Operation) -> Mapping[str, Any]:
    """The types of its `path`, `query` and `body`, where it has them."""
    hints = get_type_hints(operation.run)
    return {name: kind for name, kind in hints.items() if name in ("path", "query", "body")}


def description() -> dict[str, Any]:
    answers = {op: get_type_hints(op.run)["return"] for op in OPERATIONS}
    kinds = [Failure, *answers.values(), *(k for op in OPERATIONS for k in parts(op).values())]
    references, schemas = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )

    def content(kind: type) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[kinds.index(kind)]}}}

    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        own = dict(parts(operation))
        body = (
            {"requestBody": {"required": True} | content(own.pop("body"))} if "body" in own else {}
        )
        failures = {str(n): {"description": why} | content(Failure) for n, why in _FAILURES.items()}
        paths.setdefault(PREFIX + operation.path, {})[operation.method.lower()] = {
            "operationId": operation.run.__name__,
            "summary": operation.run.__doc__,
            "parameters": [
                {"name": name, "in": place, "required": place == "path", "schema": schema}
                for place, kind in own.items()
                for name, schema in schemas[kind.__name__]["properties"].items()
            ],
            **body,
            "responses": {"200": {"description": "Done"} | content(answers[operation]), **failures},
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "idas", "version": version("idas")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
