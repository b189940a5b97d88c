"""Sphinx settings. The vignettes are run, so the real data must be at hand or reachable."""

import os
import shutil
from pathlib import Path

from decisionstats import __version__

project = "decisionstats"
release = __version__
author = "the decisionstats developers"
html_show_copyright = False
html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["manual.css"]

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["conf.py", "**/__pycache__"]
default_role = "code"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "member-order": "bysource", "show-inheritance": True}
napoleon_use_ivar = True
myst_heading_anchors = 3

# Sphinx reads only this folder, and a link to the tutorials would not survive a clone on Windows.
copies = Path(__file__).parent / "vignettes"
shutil.rmtree(copies, ignore_errors=True)
shutil.copytree(copies.parents[1] / "vignettes", copies)

nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True
# Progress bars and the note about compiling go to stderr.
nb_output_stderr = "remove"
os.environ.pop("MPLBACKEND", None)


def link_to_copies(app, page, source):
    """The pages link to the original tutorials, so that they can be read in a clone too."""
    if "/" not in page:
        source[0] = source[0].replace("](../vignettes/", "](vignettes/")


def setup(app):
    app.connect("source-read", link_to_copies)
