"""Fills templates, and writes the pages and files into the site's folder."""

import html
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from etl.baselines.cautions import describe_agreement, describe_twin, is_made_up
from etl.baselines.standing import MEANINGS
from etl.baselines.written import warn_of_written
from etl.core.advice import NAME_YOUR_GPU, Advised, time_your_own
from etl.core.batch import Batch
from etl.core.licence import licence_name
from etl.core.modes import COMPILED
from etl.core.text import count, duration, printable
from etl.core.today import describe_today
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue, date_of
from etl.pages.folder import SiteFolder
from etl.reports.problem import describe_changes
from etl.reports.stored import describe_date, describe_doubt
from etl.transform.gpu_names import short_gpu

_FILTERS = (
    count,
    describe_agreement,
    describe_changes,
    date_of,
    describe_date,
    describe_doubt,
    duration,
    short_gpu,
    warn_of_written,
    words.breakable,
    words.level_name,
    words.mode_name,
    words.problem_id,
    words.problem_title,
    words.source_name,
    words.stated_time,
    words.thousands,
    words.without_advice,
)


class Publisher:
    """What every kind of page is published with."""

    def __init__(self, catalogue: Catalogue, folder: SiteFolder) -> None:
        self.catalogue = catalogue
        self.folder = folder
        self.pages = 0
        self._shared: set[str] = set()
        self._manifest_hashes: dict[str, int] = {}
        self._template = _environment(catalogue).get_template
        self._frame = cache(self._render_frame)

    def page(self, template: str, address: str, **content: object) -> None:
        """Write a page. Its links start with `top`, the way from the page to the site's top."""
        top = "../" * address.count("/")
        text = self._template(template).render(content, top=top, frame=self._frame(top))
        self.folder.write(address, _printable_lines(text).encode())
        self.pages += 1

    def macros(self, template: str) -> Any:
        """Give a template's macros, to render once a piece that many pages repeat."""
        return self._template(template).module

    def share(self, address: str, data: bytes) -> str:
        """Write a file that several pages link to, unless it is there. Return its address."""
        if address not in self._shared:
            self._shared.add(address)
            self.folder.write(address, data)
        return address

    def manifest(self, digest: str, data: bytes) -> str:
        """Publish a manifest, and return its address.

        Metadata is outside the digest, so two hosts' environments may share one and still differ.
        """
        if self._manifest_hashes.setdefault(digest, hash(data)) == hash(data):
            return self.share(addresses.manifest(digest), data)
        return self.share(addresses.manifest(digest, data), data)

    def licence(self, batch: Batch) -> tuple[str, str] | None:
        """Publish the licence notice of a batch's timings. Return its name and its address."""
        return self.notice(self.catalogue.table.store.timings_licence(batch))

    def notice(self, notice: bytes | None) -> tuple[str, str] | None:
        """Publish a licence notice, if there is one. Return its name and its address."""
        name = licence_name(notice)
        if notice is None or name is None:
            return None
        return name, self.share(addresses.licence(notice), notice)

    def _render_frame(self, top: str) -> dict[str, Markup]:
        macros = self.macros("frame.html")
        return {part: getattr(macros, part)(top) for part in ("assets", "header", "footer")}


def _environment(catalogue: Catalogue) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl.pages"),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    of_catalogue = (
        catalogue.flags,
        catalogue.objections,
        catalogue.setup_name,
        catalogue.timed_shapes,
    )
    environment.filters |= {method.__name__: method for method in of_catalogue}
    environment.filters["page"] = lambda row: addresses.measurement(row.measurement)
    environment.tests["advised"] = lambda text: isinstance(text, Advised)
    environment.globals = {
        "addresses": addresses,
        "describe_twin": describe_twin,
        "meanings": MEANINGS,
        "name_your_gpu": NAME_YOUR_GPU,
        "time_your_own": time_your_own(),
        "time_compiled": time_your_own(mode=COMPILED),
        "catalogue": catalogue,
        "is_sample": all(
            is_made_up(catalogue.pool.judge_batch(batch)) for batch in catalogue.batches
        ),
        "todays": [describe_today(today.summary()) for today in catalogue.todays],
    }
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def preformatted(text: str) -> Markup:
    """Escape text for a <pre>, where quotes need no escape."""
    return Markup(html.escape(text, quote=False))


def _printable_lines(page: str) -> str:
    """Spell out control characters, so that no name can hide or turn around other text."""
    if page.replace("\n", " ").isprintable():
        return page
    return "\n".join(map(printable, page.split("\n")))
