"""The templates of the page and the badge. Whatever goes into them is escaped and made printable."""

from importlib.resources import files

import jinja2
from markupsafe import Markup

from kubeproof.conformance._report.text import printable

FOLDER = files(__name__)

TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(lambda name: (FOLDER / name).read_text(encoding="utf-8")),
    autoescape=True,
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
