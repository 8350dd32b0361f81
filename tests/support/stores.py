"""Rewrites a store as an earlier release, or a faulty one, would have left it."""

import hashlib
import json
from pathlib import Path

SINCE_2 = "rerun uncommitted timed_commit timed_by doubt outdated doubted measurements"
SINCE_3 = "format rules fits_nothing kept timed_modules problems tf32"


def compact(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def edit_index(store, edit, version=2):
    """Pass each batch's record through `edit`, and write an index without todays."""
    index = Path(store, "index.json")
    body = b",\n".join(compact(edit(each)) for each in json.loads(index.read_bytes())["batches"])
    head = f'{{"format":{version},"checksum":"{digest(body)}","batches":[\n'
    index.write_bytes(head.encode() + body + b"\n]}\n")


def downgrade(store, version):
    """Take away all that format 1 or 2 did not know: todays, versions and kept entries."""
    needed = set()

    def older(record):
        (folder,) = Path(store, "batches").glob(f"*_{record['id']}_*")
        kept = {path for group in record["kept"] for path in group["problems"]}
        rows = [older_row(json.loads(line), record, kept, version) for line in open_lines(folder)]
        data = b"".join(compact(row) + b"\n" for row in rows)
        (folder / "rows.jsonl").write_bytes(data)
        record["files"].pop(f"upstream/modules-{record['timed_modules']}.jsonl", None)
        record["files"]["rows.jsonl"] = digest(data)
        record["stale"] = [path for path in record["stale"] if path not in kept]
        record["counts"]["stale"] = sum(row["stale"] is True for row in rows)
        needed.update(record["files"])
        dropped = SINCE_3 if version == 2 else f"{SINCE_2} {SINCE_3} traced"
        record = record | {"traced": True, "transform": version}
        record = {name: value for name, value in record.items() if name not in dropped.split()}
        description = {"format": version, "checksum": digest(compact(record)), "batch": record}
        text = json.dumps(description, sort_keys=True, indent=2, ensure_ascii=False)
        (folder / "batch.json").write_bytes(text.encode() + b"\n")
        folder.rename(folder.with_name(f"{folder.name.rpartition('_')[0]}_t{version}"))
        return record

    edit_index(store, older, version)
    Path(store, "withdrawn.json").unlink(missing_ok=True)
    for file in Path(store, "upstream").iterdir():
        if f"upstream/{file.name}" not in needed:
            file.unlink()


def open_lines(folder):
    return (folder / "rows.jsonl").read_bytes().splitlines()


def older_row(row, record, kept, version):
    del row["format"], row["problem_version"]
    row.pop("setup", None)
    if f"{row['level']}/{row['problem']}" in kept:
        row["stale"] = False if record["timed_by"] else None
    if version == 1:
        row.pop("doubt", None)
    return row
