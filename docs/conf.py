"""The site that `make docs` builds."""

import re

from pygments.lexers.special import TextLexer

project = html_title = "hoplens"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"


def formulas_as_blocks(app, what, name, obj, options, lines):
    """A docstring sets a formula off by indenting it, where reStructuredText wants a mark before it."""
    for i, line in reversed(list(enumerate(lines))):
        is_block = i > 1 and line.startswith("    ") and not lines[i - 1] and re.match(r"[^\s:.]", lines[i - 2])
        if is_block:
            lines[i:i] = ["::", ""]


def without_bare_fields(app, what, name, obj, skip, options):
    """The fields of a named tuple are explained by its class."""
    return skip or (obj.__doc__ or "").startswith("Alias for field")


def setup(app):
    app.add_lexer("output", TextLexer)
    app.connect("autodoc-process-docstring", formulas_as_blocks, priority=400)
    app.connect("autodoc-skip-member", without_bare_fields)
