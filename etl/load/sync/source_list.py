"""Reads and validates sources.toml, the list of repositories that a sync follows."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from etl.core import limits
from etl.core.binding import TreeKey
from etl.core.text import well_formed
from etl.errors import InputError, SourceError
from etl.fetch.folder import read_file
from etl.fetch.locate import parse_inner_path, parse_repository
from etl.store.sync_record import Caveat
from etl.transform.timings import PRECISIONS, precision_name

_MISTAKES_SHOWN = 10


def _as_repository(written: str) -> str:
    repository = parse_repository(written.strip())
    if repository is None:
        raise ValueError(f"must be owner/repo, not '{written}'")
    return repository


def _as_inner_path(written: str) -> str:
    path = parse_inner_path(written)
    if path is None:
        raise ValueError(f"must stay inside the repository, and '{written}' does not")
    return path


def _as_folder(written: str, info: ValidationInfo) -> str:
    """Follow a path from the list's folder, which is the context."""
    if "\0" in written:
        raise ValueError("holds a null character, which no path can")
    try:
        return str(Path(info.context or "") / Path(written).expanduser())
    except RuntimeError:
        raise ValueError(f"starts at the home of a user who does not exist: '{written}'") from None


def _as_precision(written: str) -> str:
    name = precision_name(written)
    if name is None:
        raise ValueError(f"is one of {', '.join(PRECISIONS)}, not '{written}'")
    return name


_Text = Annotated[str, Field(min_length=1)]
_InnerPath = Annotated[str, AfterValidator(_as_inner_path)]


class _StrictKeys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class StatedHost(_StrictKeys):
    """What a host's entries do not say themselves."""

    hardware: _Text | None = None
    precision: Annotated[str, AfterValidator(_as_precision)] | None = None
    caveat: _Text | None = None


class ListedSource(_StrictKeys):
    """One `[[source]]` of the list."""

    repo: Annotated[str, AfterValidator(_as_repository)]
    clone: Annotated[_Text, AfterValidator(_as_folder)] | None = None
    root: _InnerPath = ""
    problems: _InnerPath = ""
    hosts: dict[str, StatedHost] = {}
    skip: list[_InnerPath] = []
    caveat: _Text | None = None

    def caveats(self, key: TreeKey) -> list[Caveat]:
        """List its own caveat, and then those of its hosts."""
        texts = {None: self.caveat} | {name: host.caveat for name, host in self.hosts.items()}
        return [Caveat(*key, host, " ".join(text.split())) for host, text in texts.items() if text]


class _SourceList(_StrictKeys):
    source: Annotated[list[ListedSource], Field(min_length=1)]


def read_source_list(path: Path) -> list[ListedSource]:
    """Read the list, with each `clone` as a path from the working directory."""
    place = well_formed(str(path))
    document = _read_toml(path, place)
    try:
        sources = _SourceList.model_validate(document, context=path.parent).source
    except ValidationError as error:
        mistakes = [_describe_mistake(document, mistake) for mistake in error.errors()]
        raise InputError(f"{place}: {' '.join(mistakes[:_MISTAKES_SHOWN])}") from None
    _refuse_repeats(place, sources)
    return sources


def _read_toml(path: Path, place: str) -> dict[str, Any]:
    try:
        data = read_file(path, limits.LIST_BYTES)
        if data is None:
            raise InputError(f"{place} is {limits.over(limits.LIST_BYTES)} for a list.")
        text = data.decode("utf-8-sig")
        _refuse_costly_lines(text, place)
        return tomllib.loads(text)
    except SourceError as error:
        raise InputError(error.message) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{place} is not TOML in UTF-8: {error}.") from None
    except RecursionError:
        raise InputError(f"{place} nests arrays or tables too deeply to be read.") from None


def _refuse_costly_lines(text: str, place: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > limits.LIST_LINE_LENGTH:
            raise InputError(
                f"{place}: Line {number} has over {limits.LIST_LINE_LENGTH:,} characters, which is "
                "the limit. An array or a string in triple quotes may go on in the next line."
            )
        if sum(map(line.count, ".[{")) > limits.LIST_LINE_MARKS:
            raise InputError(
                f"{place}: Line {number} has over {limits.LIST_LINE_MARKS} dots and opening "
                "brackets, which is the limit."
            )


def _refuse_repeats(place: str, sources: list[ListedSource]) -> None:
    first_number: dict[tuple[str, str], int] = {}
    for number, source in enumerate(sources, 1):
        first = first_number.setdefault((source.repo.lower(), source.root), number)
        if first != number:
            raise InputError(
                f"{place}: In source {number} ({source.repo}), 'repo' repeats source {first}."
            )


def _describe_mistake(document: dict[str, Any], mistake: Any) -> str:
    """Name the source and the key of one of pydantic's errors, and say what is wrong."""
    location = mistake["loc"]
    is_in_a_source = len(location) > 2
    if not is_in_a_source and location[0] == "source":
        return "The list needs at least one source, each under its own [[source]] line."
    if not is_in_a_source:
        return f"'{location[0]}' is no key of the list. Each source goes under a [[source]] line."
    _, index, *keys = location
    repo = document["source"][index].get("repo")
    source = f"source {index + 1} ({repo})" if isinstance(repo, str) else f"source {index + 1}"
    if mistake["type"] == "missing":
        cause = "is missing"
    elif mistake["type"] == "extra_forbidden":
        known = StatedHost.model_fields if len(keys) > 1 else ListedSource.model_fields
        cause = f"is none of the keys {', '.join(known)}"
    elif mistake["type"] in ("dict_type", "model_type"):
        cause = 'must be a table, as in hosts.NAME = { hardware = "NVIDIA L4" }'
    elif mistake["type"] == "list_type":
        cause = 'must be an array, as in skip = ["results/timing/HOST/baseline_time_torch.json"]'
    else:
        cause = re.sub(r"^(Value error, |Input |String )", "", mistake["msg"])
    return f"In {source}, '{'.'.join(map(str, keys))}' {cause}."
