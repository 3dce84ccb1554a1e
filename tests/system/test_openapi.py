"""Holds real replies against /openapi.json. tests/unit/http.c holds the table of routes against it."""

import json
import re

from jsonschema import Draft202012Validator

from harness import ENDLESS


def closed(schema):
    """The same, but refusing keys that it does not describe."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **strict} if "properties" in schema else strict


class Witness:
    """Asks the daemon, and checks each reply against the document."""

    def __init__(self, daemon, token):
        self.daemon = daemon
        self.headers = {"Authorization": f"Bearer {token}"}
        self.document = daemon.ask("GET", "/openapi.json").json
        self.components = closed(self.document["components"])
        self.unseen = {
            (method.upper(), path, status)
            for path, item in self.document["paths"].items()
            for method in item.keys() - {"parameters"}
            for status in item[method]["responses"].keys() - {"default"}
        }

    def validator(self, schema):
        return Draft202012Validator({**schema, "components": self.components})

    def named(self, name):
        return self.validator({"$ref": f"#/components/schemas/{name}"})

    def ask(self, method, target, status, body=None, **headers):
        reply = self.daemon.ask(method, target, body, {**self.headers, **headers})
        assert reply.status == status, reply.body
        paths = self.document["paths"]
        (path,) = (p for p in paths if re.fullmatch(re.sub("{.*?}", "[^/]+", p), target.split("?")[0]))
        responses = paths[path][method.lower()]["responses"]
        described = self.document["components"]["responses"]["Problem"] if status >= 400 else responses[str(status)]
        assert "default" in responses
        assert all(header in reply.headers for header in described.get("headers", {}))
        self.unseen.discard((method, path, str(status)))
        content = described.get("content", {})
        assert reply.media_type in content or "*/*" in content or not (content or reply.body)
        if schema := content.get(reply.media_type, {}).get("schema"):
            self.validator(schema).validate(reply.json)
        return reply


def test_every_described_reply_is_real_and_every_real_one_described(shared_daemon):
    witness = Witness(shared_daemon, shared_daemon.token_for("root"))
    ask = witness.ask
    upload = ask("POST", "/v1/uploads", 201, "bo$2bo$3o!").json["upload"]
    spec = {"kind": "life", "pattern": {"upload": upload}, "generations": 4}
    ask("POST", "/v1/validate", 200, spec)
    ask("POST", "/v1/validate", 200, {**spec, "sweep": {"width": [8, 9]}})
    ask("POST", "/v1/jobs?wait=60", 200, spec)
    ask("POST", "/v1/jobs?wait=60", 200, {**spec, "sweep": {"width": [8, 9]}})
    ask("POST", "/v1/jobs?wait=60", 200, {**ENDLESS, "timeout": 0.01})
    endless = ask("POST", "/v1/jobs", 202, ENDLESS).json["id"]
    for path in ("/status", "/healthz", "/metrics", "/openapi.json", "/", "/dashboard/main.js", "/v1/kinds"):
        ask("GET", path, 200)
    for path in ("/v1/jobs", "/v1/jobs/1", "/v1/jobs/1/files/final.rle", "/v1/uploads", "/v1/tokens"):
        ask("GET", path, 200)
    assert ask("GET", "/v1/whoami", 200).json == {"user": "root", "admin": True}
    ask("GET", "/v1/jobs/1/files/final.rle", 206, Range="bytes=0-3")
    ask("POST", f"/v1/jobs/{endless}/cancel", 200)
    event = ask("GET", f"/v1/events?job={endless - 1}", 200).body.decode()
    witness.named("Event").validate(json.loads(event.split("data: ")[1]))
    ask("POST", "/v1/pause", 200)
    ask("POST", "/v1/resume", 200)
    for path in ("/v1/usage", "/v1/jobs/2/export", f"/v1/uploads/{upload}"):
        ask("GET", path, 200)
    ask("GET", f"/v1/uploads/{upload}", 206, Range="bytes=0-3")
    ask("POST", "/v1/jobs/1/pin", 200)
    ask("POST", "/v1/jobs/1/unpin", 200)
    ask("POST", "/v1/backup", 201)
    for path in ("/v1/backup", "/v1/jobs/1", "/v1/jobs/2", f"/v1/uploads/{upload}", "/v1/tokens/2"):
        shared_daemon.token_for("ada")
        ask("DELETE", path, 204)

    ask("POST", "/v1/jobs", 422, {"kind": "pi", "sample": 1})
    ask("GET", "/v1/jobs/1", 404)
    ask("GET", "/v1/jobs", 401, Authorization="Bearer wrong")
    ask("POST", "/v1/tokens", 403)

    # A token cannot make a token.
    made = json.loads(shared_daemon.client("token", "create", "--json"))
    witness.named("Token").validate(made)
    assert witness.unseen == {("POST", "/v1/tokens", "201")}


def test_the_schema_of_specs_takes_what_the_daemon_takes_and_records(shared_daemon):
    witness = Witness(shared_daemon, shared_daemon.token_for("ada"))
    for schema in witness.document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    specs = Draft202012Validator({"$ref": "#/components/schemas/Spec", **witness.document})
    for kind in witness.ask("GET", "/v1/kinds", 200).json["kinds"]:
        for example in kind["examples"]:
            specs.validate(example["spec"])
            specs.validate(witness.ask("POST", "/v1/validate", 200, example["spec"]).json["spec"])
        for mistake in ({"no_such_key": 1}, {"priority": 11}, {"backend": "tpu"}):
            assert not specs.is_valid({**kind["example"], **mistake})
            witness.ask("POST", "/v1/validate", 422, {**kind["example"], **mistake})


# Between them, these give every key of every result, and null wherever that is easy to come by.
POPULATION = {"kind": "population", "sites": 1000, "mutation_rate": 1e-3, "generations": 5, "seed": 1}
ISLANDS = {"time_units": "generations", "demes": [{"name": name, "epochs": [{"start_size": 50}]} for name in "ab"]}
SPLIT = {"time_units": "generations", "defaults": {"epoch": {"start_size": 50}},
         "demes": [{"name": "a"}, {"name": "b", "ancestors": ["a"], "start_time": "T"}]}
SMALL_SPECS = [
    {"kind": "pi", "samples": 1000, "seed": 1},
    {"kind": "life", "pattern": "bo$2bo$3o!", "generations": 4},
    {"kind": "life", "pattern": "o!", "generations": 1},
    {"kind": "life", "pattern": "bo$2bo$3o!", "until": "repeat"},
    {"kind": "life", "pattern": "o!", "until": "steady", "generations": 9},
    {"kind": "life", "soups": 3, "width": 8, "until": "repeat", "seed": 1},
    {"kind": "life", "soups": 3, "width": 8, "until": "repeat", "generations": 0},
    {**POPULATION, "size": 50},
    {**POPULATION, "demes": ISLANDS, "sample": {"a": 4, "b": 1}, "expected": True},
    {**POPULATION, "demes": ISLANDS, "sample": 4, "mutation_rate": 0},
    {"kind": "spectrum", "demes": SPLIT, "data": "2 3\n0 9 4 8 3 0", "constants": {"T": 20}},
    {"kind": "fit", "demes": SPLIT, "data": "2 3\n0 9 4 8 3 0", "parameters": {"T": [1, 100]}, "starts": 1},
    {"kind": "fit", "size": "N", "data": "4\n0 9 4 0", "parameters": {"N": [10, 100]}, "starts": 1},
    {"kind": "relax", "cells": 8, "rhs": "x", "exact": 0, "probes": [[0.5, 0.5]]},
    {"kind": "relax", "cells": 8, "rhs": "x*y", "exact": 0, "probes": [[0, 0]], "method": "jacobi", "omega": 1.9,
     "iterations": 2000},
    {"kind": "relax", "cells": 8, "alpha": "y > 0.4", "through": "x"},
    {"kind": "evolve", "cells": 4, "steps": 2, "every": 1, "image_size": 4, "probes": [[0, 0]],
     "fields": {"u": {"initial": 1e308, "next": "u"}}, "measure": {"none": "log(-u)"}, "files": ["animation.gif"]},
    {"kind": "tree", "nodes": 4, "replicas": 2},
    {"kind": "tree", "tree": "((a:1,b:1)c:1,d:2);", "species": "e c", "replicas": 2, "seed": 1},
    {"kind": "tree", "tree": "(a:1,b:1);", "species": "species\na x", "communities": "s,a x\nt,1", "replicas": 2},
]


def test_every_real_result_fits_its_kinds_schema_and_every_described_key_is_real(shared_daemon):
    witness = Witness(shared_daemon, shared_daemon.token_for("ada"))
    for kind in witness.ask("GET", "/v1/kinds", 200).json["kinds"]:
        Draft202012Validator.check_schema(kind["result"])
        unseen = set(kind["result"]["properties"])
        for spec in SMALL_SPECS:
            if spec["kind"] == kind["kind"]:
                job = witness.ask("POST", "/v1/jobs?wait=60", 200, spec).json
                assert job["state"] == "done", job["error"]
                Draft202012Validator(kind["result"]).validate(job["result"])
                Draft202012Validator(kind["schema"]).validate(job["spec"])
                unseen -= job["result"].keys()
        assert not unseen, kind["kind"]


def test_the_schema_of_specs_describes_nested_values(shared_daemon):
    witness = Witness(shared_daemon, shared_daemon.token_for("ada"))
    specs = witness.named("Spec")
    relax = {"kind": "relax", "cells": 4}
    population = {**POPULATION, "size": 50}
    for mistaken in (
        {**relax, "boundary": {"north": "periodic"}},
        {**relax, "boundary": {"top": {"dirichlet": 0, "neumann": 0}}},
        {**relax, "boundary": {"top": {"dirichlet": [0]}}},
        {**relax, "cells": [4, 4, 4, 4]},
        {**relax, "probes": [0.5, 0.5]},
        {**population, "dfe": {"type": "uniform"}},
        {**population, "start": {"mutations": 1}},
        {**population, "sample": {"pop0": "some"}},
        {**population, "selection": {"pop0": [0]}},
    ):
        assert not specs.is_valid(mistaken)
        witness.ask("POST", "/v1/validate", 422, mistaken)
