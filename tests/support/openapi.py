"""Checks the playground's call log against Discord's own OpenAPI description."""

import copy
import gzip
import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

DESCRIPTION = Path(__file__).parents[1] / "data" / "discord-openapi.json.gz"
RETIRED_PARAMETERS = {"use_nested_fields"}  # discord.py still sends it with a forum post


def assert_conforms(calls):
    """Every REST call names a real operation, and both its directions fit their schemas.

    The body of a request that was refused with 400 is not checked: tests send those on purpose.
    """
    problems = {
        f"{call.method} {call.route}: {problem}": None
        for call in calls
        if call.method != "WS"
        for problem in _problems(call)
    }
    assert not problems, "\n".join(["traffic departs from Discord's description:", *problems])


def _problems(call):
    operation = _operation(call.method.lower(), unquote(call.path))
    if operation is None:
        yield f"Discord has no {call.path}"
        return
    declared = {parameter["name"] for parameter in operation.get("parameters", [])}
    for name in sorted(call.query.keys() - declared - RETIRED_PARAMETERS):
        yield f"unknown query parameter {name}"
    has_arrived = call.status or call.body is not None  # its sender may be cut off in mid-body
    if (
        has_arrived
        and call.status != 400
        and (schema := _json_schema(operation.get("requestBody", {})))
    ):
        yield from _mismatches("request", schema, call.body)
    if not 0 < call.status < 500:
        return
    responses = operation["responses"]
    response = responses.get(str(call.status)) or responses.get(f"{call.status // 100}XX")
    if response is None:
        yield f"status {call.status} is not described"
    elif schema := _json_schema(response):
        yield from _mismatches("response", schema, call.response)


def _mismatches(direction, schema, value):
    validator = Draft202012Validator(schema, registry=_registry(direction))
    if error := best_match(validator.iter_errors(value)):
        yield f"{direction} at {error.json_path}: {error.message[-300:]}"


def _json_schema(holder):
    if "$ref" in holder:
        holder = _registry("response").resolver().lookup(holder["$ref"]).contents
    return holder.get("content", {}).get("application/json", {}).get("schema")


def _operation(method, path):
    matches = (item for pattern, item in _paths() if method in item and pattern.fullmatch(path))
    return next((item[method] for item in matches), None)


@cache
def _description():
    # Absolute references let any schema be used apart from the document.
    text = gzip.decompress(DESCRIPTION.read_bytes()).decode()
    return json.loads(text.replace('"#/components/', '"urn:discord#/components/'))


@cache
def _registry(direction):
    description = copy.deepcopy(_description())
    schemas = description["components"]["schemas"]
    # A field's error code is a word, such as BASE_TYPE_REQUIRED; the description has a number.
    schemas["InnerErrors"]["properties"]["_errors"]["items"] = {"required": ["code", "message"]}
    if direction == "request":
        # Discord also takes ids as numbers, which is how discord.py sends them.
        schemas["SnowflakeType"]["type"] = ["string", "integer"]
    return Registry().with_resource("urn:discord", DRAFT202012.create_resource(description))


@cache
def _paths():
    """Literal segments come first, so that `@me` is not taken for an id."""
    paths = sorted(_description()["paths"].items(), key=lambda entry: entry[0].count("{"))
    return [(re.compile(re.sub(r"\{\w+\}", "[^/]+", path)), item) for path, item in paths]
