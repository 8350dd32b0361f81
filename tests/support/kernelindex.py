"""KernelIndex's rules for a submission, written from its description, not from the exporter."""

import hashlib
import re

import rfc8785
import yaml


def digest(manifest):
    identity = {key: manifest[key] for key in ("apiVersion", "kind", "spec")}
    return "sha256:" + hashlib.sha256(rfc8785.dumps(identity)).hexdigest()


class Catalogue:
    def __init__(self):
        self.operations = {}
        self.runs = set()
        self.pages = {}
        """The digests of the implementations that were published under each name."""
        self.sources = set()

    def publish(self, data, parse=yaml.safe_load):
        """Stricter than KernelIndex in one way: every reference must be in the document itself."""
        assert len(data) <= 262_144
        document = parse(data)
        assert set(document) == {"projects", "operations", "workloads", "implementations", "runs"}
        projects = {project["metadata"]["name"] for project in document["projects"]}
        operations = {digest(manifest): manifest for manifest in document["operations"]}
        for own, manifest in operations.items():
            name = re.sub(r"[^a-z0-9]+", "-", manifest["metadata"]["name"].lower()).strip("-")[:100]
            if own not in self.operations.values():
                assert self.operations.setdefault(name, own) == own, f"{name} is taken"
        for workload in document["workloads"]:
            assert workload["spec"]["operationSpecDigest"] in operations
        for each in document["implementations"]:
            assert each["projectSlug"] in projects
            assert each["manifest"]["spec"]["operation"]["specDigest"] in operations
            manifest = each["manifest"]
            self.pages.setdefault(manifest["metadata"]["name"][:100], set()).add(digest(manifest))
            self.sources.add(manifest["spec"]["source"]["contentDigest"])
        workloads = set(map(digest, document["workloads"]))
        implementations = {digest(each["manifest"]) for each in document["implementations"]}
        for record in document["runs"]:
            spec = record["run"]["spec"]
            assert spec["workloadDigest"] in workloads
            assert spec["implementationDigest"] in implementations
            assert spec["protocolDigest"] == digest(record["protocol"])
            assert spec["environmentDigest"] == digest(record["environment"])
            self.runs.add(digest(record["run"]))
