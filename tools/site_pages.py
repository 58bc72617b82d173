"""MkDocs' hook: the pages of the site that are made from the README, the code and the vignettes."""

import ast
import inspect
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

import recipes_py
from recipes_py.catalog import STEP_TAGS, class_of

ROOT = Path(__file__).resolve().parent.parent
VIGNETTES = sorted((ROOT / "vignettes").glob("*.py"))
COPIED = {
    "index.md": "README.md",
    "changelog.md": "CHANGELOG.md",
    "credits.md": "recipes_py/datasets/CREDITS.md",
}
# By package, in the order that a script meets them.
FAMILIES = {
    "datasets rng": "Data and seeds",
    "recipes": "Recipes",
    "columns": "Selectors and case weights",
    "models": "Models",
    "tailors": "Tailors",
    "workflows fitting": "Workflows",
    "resampling": "Resampling",
    "params": "Parameters and grids",
    "metrics": "Metrics",
    "tuning": "Results",
    "analysis": "PCA and regression in one call",
    "steps testing": "Your own steps",
    "errors": "Errors and warnings",
}
RETURNED = """
    analysis.latent_regression.LatentRegression analysis.linear_model.LinearModel
    analysis.principal_components.Prcomp metrics.classification.confusion.ConfusionMatrix
    models.core.model_fit.ModelFit params.parameter.ParameterSet
    recipes.transformer.RecipeTransformer resampling.validation_splits.ValidationSplit
    tailors.tailor.FittedTailor testing.assert_valid_step tuning.results.LastFit
    tuning.searches.nested.NestedResults workflows.stacks.DataStack
    workflows.model_stack.ModelStack
"""
_reference = defaultdict(dict)


@event_priority(100)  # Before mkdocstrings, which drops a path that is not there yet.
def on_config(config):
    homes = {name: (home, getattr(recipes_py, name)) for name, home in recipes_py._HOMES.items()}
    for path in RETURNED.split():
        homes[path.rpartition(".")[2]] = path, pkgutil.resolve_name(f"recipes_py.{path}")
    _reference.clear()
    for packages, title in FAMILIES.items():
        for name, (home, value) in homes.items():
            if home.split(".")[0] in packages.split():
                _reference[title][name] = value
        for name, tag in STEP_TAGS.items() if title == "Recipes" else ():
            family = class_of(tag).__module__.split(".")[2]
            _reference[f"Steps: {family}"][name] = getattr(recipes_py.Recipe, name)
    everything = [pair for family in _reference.values() for pair in family.items()]
    (folder := ROOT / ".cache" / "api").mkdir(parents=True, exist_ok=True)
    (folder / "api.py").write_text("\n".join(_source(*pair) for pair in everything), "utf-8")
    config.nav[2:2] = [
        {"Vignettes": [f"vignettes/{script.stem}.md" for script in VIGNETTES]},
        {"Reference": list(map(_page_of, _reference))},
    ]


def on_files(files, config):
    pages = {page: (ROOT / source).read_text("utf-8") for page, source in COPIED.items()}
    pages["LICENSE"] = (ROOT / "LICENSE").read_bytes()
    for title, family in _reference.items():
        pages[_page_of(title)] = "\n\n".join([f"# {title}", *(f"::: api.{n}" for n in family)])
    for script in VIGNETTES:
        pages |= _vignette(script)
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown, **_):
    """Links that work in the repository, as links within the site."""
    markdown = re.sub(r"\]\((?:\.\./)?(vignettes/\w+)\.py\)", r"](\1.md)", markdown)
    for page, source in COPIED.items():
        markdown = markdown.replace(f"]({source})", f"]({page})")
    return markdown.replace("](docs/", "](")


def _page_of(title):
    return f"reference/{re.sub('[^a-z]+', '-', title.lower())}.md"


def _vignette(script):
    text = script.read_text("utf-8")
    docstring = ast.parse(text).body[0]
    code, pages = "\n".join(text.splitlines()[docstring.end_lineno :]).strip(), {}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"MPLBACKEND": "Agg"}
        output = subprocess.check_output([sys.executable, script], cwd=folder, env=environment)
        for picture in sorted(Path(folder).glob("figures/*.png"), key=os.path.getmtime):
            pages[f"vignettes/{script.stem}/{picture.name}"] = picture.read_bytes()
    parts = [
        f"# {script.name}\n\n{docstring.value.value}",
        f"```python\n{code}\n```",
        f"## Output\n\n```text\n{output.decode().rstrip()}\n```",
        "## Pictures",
        *(f"![{Path(path).stem}]({path.removeprefix('vignettes/')})" for path in pages),
    ]
    return pages | {f"vignettes/{script.stem}.md": "\n\n".join(parts)}


def _source(name, value):
    """Source that has a public object's signature and docstring, however that was made."""
    if not inspect.isclass(value):
        signature = "(self)" if isinstance(value, property) else _signature(value)
        mark = "@property\n" * isinstance(value, property)
        return f"{mark}def {name}{signature}:\n    {_docstring(value)!r}\n"
    members = {
        each: member
        for kind in reversed(value.__mro__)
        if kind.__module__.startswith("recipes_py.")
        for each, member in vars(kind).items()
        if inspect.isfunction(member) or isinstance(member, property)
        if member.__doc__ and not each.startswith(("_", "step_", "check_"))
    }
    body = "".join([f"{_docstring(value)!r}\n", *(_source(*pair) for pair in members.items())])
    return f"class {name}:\n{textwrap.indent(body, '    ')}"


def _signature(function):
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return re.sub(r"<[^<>]*>", "...", text)


def _docstring(value):
    text = inspect.getdoc(value) or ""
    words, prompt, example = text.partition("\n>>>")
    if prompt and "Examples:" not in words:
        return f"{words}\nExamples:{textwrap.indent(prompt + example, '    ')}"
    return text
