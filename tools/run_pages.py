"""Run the code in the manual's pages, and write what it prints and draws back into them.

Run `python tools/run_pages.py`, or name some pages. A `text` block that directly follows a `python`
block is that block's output. A picture that the code saves replaces the one in `docs/images/`.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from types import ModuleType

import pandas as pd

from recipes_py import RecipesWarning

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n.*?```\n)?", re.DOTALL)


def with_output(text):
    """Return a page with each block's real output, which includes our warnings."""
    sys.modules["page"] = page = ModuleType("page")

    def ran(block):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", RecipesWarning)
            exec(block[1], vars(page))
        lines = [f"{each.category.__name__}: {each.message}" for each in heard]
        output = "\n".join([*lines, *map(str.rstrip, printed.getvalue().splitlines())])
        return f"```python\n{block[1]}```\n" + (f"\n```text\n{output}\n```\n" if output else "")

    with pd.option_context("display.width", 100, "display.max_columns", 20):
        return BLOCK.sub(ran, text)


if __name__ == "__main__":
    for path in [Path(each).resolve() for each in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            path.write_text(with_output(path.read_text("utf-8")), "utf-8")
            for picture in Path(folder).glob("*.png"):
                shutil.copy(picture, ROOT / "docs" / "images")
