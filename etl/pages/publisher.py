"""Fills templates, and writes the pages and files into the site's folder."""

import html

import jinja2
from markupsafe import Markup

from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.licence import licence_name
from etl.core.models import SAMPLE
from etl.core.text import count, duration, printable
from etl.core.today import describe_today
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue, date_of
from etl.pages.folder import SiteFolder
from etl.reports.stored import describe_date, describe_doubt, name_origin

_FILTERS = (
    count,
    date_of,
    describe_date,
    describe_doubt,
    duration,
    name_origin,
    words.gpu_name,
    words.level_name,
    words.mark,
    words.mode_name,
    words.problem_id,
    words.problem_title,
)


class Publisher:
    """What every kind of page is published with."""

    def __init__(self, catalogue: Catalogue, folder: SiteFolder) -> None:
        self.catalogue = catalogue
        self.folder = folder
        self.pages = 0
        self._shared: set[str] = set()
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader("etl.pages"),
            undefined=jinja2.StrictUndefined,
            autoescape=True,
            finalize=_as_text,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= {function.__name__: function for function in _FILTERS}
        self._templates.tests["advised"] = lambda text: isinstance(text, Advised)
        self._templates.globals |= {
            "addresses": addresses,
            "is_sample": any(batch.origin == SAMPLE for batch in catalogue.batches),
            "todays": [describe_today(today.summary()) for today in catalogue.todays],
        }

    def page(self, template: str, address: str, **content: object) -> None:
        """Write a page. Its links start with `top`, the way from the page to the site's top."""
        top = "../" * address.count("/")
        text = self._templates.get_template(template).render(content, top=top)
        self.folder.write(address, text.encode())
        self.pages += 1

    def share(self, address: str, data: bytes) -> str:
        """Write a file that several pages link to, unless it is there. Return its address."""
        if address not in self._shared:
            self._shared.add(address)
            self.folder.write(address, data)
        return address

    def licence(self, batch: Batch) -> tuple[str, str] | None:
        """Publish the licence notice of a batch's source. Return its name and its address."""
        notice = self.catalogue.table.store.licence(batch)
        name = licence_name(notice)
        if notice is None or name is None:
            return None
        return name, self.share(addresses.licence(notice), notice)


def preformatted(text: str) -> Markup:
    """Escape text for a <pre>, keeping its lines and spelling out other control characters."""
    return Markup(html.escape(printable_lines(text), quote=False))


def printable_lines(text: str) -> str:
    """Spell out control characters, but for line ends and tabs."""
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    return "\n".join(map(printable, lines))


def _as_text(value: object) -> object:
    """Spell out control characters, so that a name cannot hide or turn around other text."""
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_plain_text else value
