"""Build the manual's site in `site/`, from the docs, the README, the docstrings and the vignettes.

Run `python tools/build_site.py`. With `serve`, it then serves the site on this machine.
"""

import ast
import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

import yaml

import recipes_py
from recipes_py.catalog import STEP_TAGS, class_of

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / ".cache" / "site"
VIGNETTES = sorted((ROOT / "vignettes").glob("*.py"))
COPIED = {
    "index.md": "README.md",
    "changelog.md": "CHANGELOG.md",
    "licence.md": "LICENSE",
    "credits.md": "recipes_py/datasets/CREDITS.md",
}
# By package, in the order that a script meets them.
FAMILIES = {
    "datasets rng": "Data and seeds",
    "recipes": "Recipes",
    "columns": "Selectors and case weights",
    "models": "Models",
    "tailors": "Tailors",
    "workflows fitting loading": "Workflows",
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
    fitting.explain.contributions.Contributions
    recipes.transformer.RecipeTransformer resampling.validation_splits.ValidationSplit
    tailors.tailor.FittedTailor testing.assert_valid_step tuning.results.LastFit
    tuning.searches.nested.NestedResults workflows.stacks.DataStack
    workflows.model_stack.ModelStack
"""
MAIN_VERBS = """
    prep bake fit tune_grid fit_resamples last_fit finalize_workflow workflow_map rank_results
    set_engine set_mode predict augment forecast collect_metrics show_best select_best
    select_by_one_std_err fit_best summary tidy contributions autoplot save training testing
"""
FIRST = """
    recipe Recipe PreppedRecipe workflow Workflow FittedWorkflow load tune linear_reg logistic_reg
    initial_split vfold_cv metric_set rmse roc_auc TuneResults tailor
"""
STYLE = ".doc-signature code { white-space: pre-wrap; }\n"


def build():
    reference, docs = _reference(), WORK / "docs"
    shutil.rmtree(WORK, ignore_errors=True)
    shutil.copytree(ROOT / "docs", docs)
    # mkdocstrings reads source, so the public names are written out with their run-time docstrings.
    everything = [pair for family in reference.values() for pair in family.items()]
    (WORK / "api.py").write_text("\n".join(_source(*pair) for pair in everything), "utf-8")
    pages = {path.name: path.read_text("utf-8") for path in docs.glob("*.md")}
    pages |= {page: (ROOT / source).read_text("utf-8") for page, source in COPIED.items()}
    pages = {name: _with_site_links(text) for name, text in pages.items()} | {"style.css": STYLE}
    for title, family in reference.items():
        pages[_page_of(title)] = "\n\n".join([f"# {title}", *(f"::: api.{n}" for n in family)])
    for script in VIGNETTES:
        pages |= _vignette(script)
    for name, content in pages.items():
        (docs / name).parent.mkdir(parents=True, exist_ok=True)
        (docs / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    config = yaml.safe_load((ROOT / "tools" / "site.yml").read_text("utf-8"))
    config["nav"][-1:-1] = [
        {"Vignettes": [f"vignettes/{script.stem}.md" for script in VIGNETTES]},
        {"Reference": list(map(_page_of, reference))},
    ]
    (WORK / "mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")
    _zensical("build", "--strict")
    shutil.rmtree(ROOT / "site", ignore_errors=True)
    shutil.copytree(WORK / "site", ROOT / "site")


def _zensical(*arguments):
    subprocess.run([sys.executable, "-m", "zensical", *arguments], cwd=WORK, check=True)


def _reference():
    """Return each page's title, with the public objects on it by name."""
    homes = {name: (home, getattr(recipes_py, name)) for name, home in recipes_py._HOMES.items()}
    for path in RETURNED.split():
        homes[path.rpartition(".")[2]] = path, pkgutil.resolve_name(f"recipes_py.{path}")
    pages = defaultdict(dict)
    for packages, title in FAMILIES.items():
        own = {
            n: value for n, (home, value) in homes.items() if home.split(".")[0] in packages.split()
        }
        pages[title] = dict(sorted(own.items(), key=lambda pair: _place(pair[0], FIRST)))
        for name, tag in STEP_TAGS.items() if title == "Recipes" else ():
            family = class_of(tag).__module__.split(".")[2]
            pages[f"Steps: {family}"][name] = getattr(recipes_py.Recipe, name)
    return pages


def _place(name, leading):
    names = leading.split()
    return names.index(name) if name in names else len(names)


def _with_site_links(markdown):
    """Turn links that work in the repository into links within the site."""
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
    # A class's own methods come before those that it inherits.
    order = sorted(members, key=lambda each: (_place(each, MAIN_VERBS), each not in vars(value)))
    body = "".join([f"{_docstring(value)!r}\n", *(_source(each, members[each]) for each in order)])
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


if __name__ == "__main__":
    build()
    if sys.argv[1:] == ["serve"]:
        _zensical("serve")
