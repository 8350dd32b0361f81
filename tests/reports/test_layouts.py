"""How each format lays out a document."""

from etl.core.advice import Advised, shell
from etl.reports.document import Document, plain_table
from etl.reports.report import lay_out

ADVICE = Advised("To mend <b>, run", shell("kbetl", "check", "a|b@c`<i>"))
TABLE = plain_table("", ("host", "next"), [("long name", ADVICE), ("x", "nothing")])
DOCUMENT = Document("Title", "Answer.", [ADVICE], [TABLE], [ADVICE], is_titled=False)


def test_text_aligns_a_plain_table_and_puts_a_command_below_its_row():
    assert lay_out(DOCUMENT, "text", everything=False).split("\n\n")[2].splitlines() == [
        "  host       next",
        "  long name  To mend <b>, run:",
        "      kbetl check 'a|b@c`<i>'",
        "  x          nothing",
    ]


def test_markdown_shows_an_advised_command_as_code():
    page = lay_out(DOCUMENT, "markdown", everything=False)
    assert page.count("To mend &lt;b&gt;, run:\n\n```sh\nkbetl check 'a|b@c`<i>'\n```") == 2
    assert r"run:<br><code>kbetl check 'a\|b@c\`&lt;i&gt;'</code> |" in page


def test_html_shows_an_advised_command_as_code():
    page = lay_out(DOCUMENT, "html", everything=False)
    code = '<code class="command">kbetl check &#39;a|b@c`&lt;i&gt;&#39;</code>'
    assert page.startswith("<!doctype html>")
    assert page.count(f"To mend &lt;b&gt;, run:{code}") == 3
