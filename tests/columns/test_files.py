"""Files as people save them give the clean result, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from support import pcr_workflow

from recipes_py import *

BIRDS = load_dataset("penguins").dropna().iloc[::3].reset_index(drop=True)
BIRDS["sex"] = BIRDS["sex"].astype(str)
DAYS = pd.date_range("2007-11-09", periods=12, freq="5D").repeat(10)[: len(BIRDS)]


def csv(frame=BIRDS, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def changed(column, change, every=1):
    values = [change(v) if at % every == 0 else v for at, v in enumerate(BIRDS[column])]
    return csv(BIRDS.assign(**{column: values}))


def with_line(line, at):
    lines = csv().splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


def main_job(text):
    data = pd.read_csv(io.BytesIO(text.encode()))
    results = pcr_workflow("body_mass_g ~ .", data).tune_grid(vfold_cv(data, v=3, seed=1), grid=3)
    return results.collect_metrics()


CLEAN = {
    "byte-order mark": "\ufeff" + csv(),
    "windows line ends": csv().replace("\n", "\r\n"),
    "blank lines": csv().replace("\n", "\n\n"),
    "all quoted": csv(quoting=1),
    "padded numbers": changed("bill_depth_mm", " {} ".format),
    "every level padded": changed("sex", " {} ".format),
    "every level in capitals": changed("sex", str.upper),
}
REFUSED = {
    "semicolons": (csv(sep=";", decimal=","), "sep=';'.*decimal=','"),
    "decimal commas": (csv(decimal=","), "numbers read as text.*decimal=','"),
    "title": (with_line("Penguins,,,,,,", 0), "skiprows="),
    "bare title": (with_line("Penguins", 0), "skiprows="),
    "sep line": (with_line("sep=,", 0), "skiprows=1"),
    "header again": (with_line(csv().splitlines()[0], 30), "numbers read as text"),
    "padded level": (changed("sex", " {}".format, 7), "surrounding spaces"),
    "re-cased level": (changed("sex", str.title, 7), "only by case"),
    "full stop": (changed("sex", "{}.".format, 7), "a full stop"),
    "zero-width space": (changed("sex", "{}\u200b".format, 7), "invisible marks"),
    "wide letters": (
        changed("sex", lambda v: v.replace("m", "\uff4d"), 7),
        "form of their letters",
    ),
    "thousands": (changed("body_mass_g", "{:,.0f}".format), "thousands="),
    "thousands with spaces": (
        changed("body_mass_g", lambda v: f"{v:,.0f}".replace(",", " ")),
        "thousands=",
    ),
    "units": (changed("bill_depth_mm", "{} mm".format), "with a unit"),
    "degrees": (changed("bill_depth_mm", "{}°C".format), "with a unit"),
    **{
        f"dates as {spelling}": (
            csv(BIRDS.assign(day=DAYS.strftime(spelling))),
            "dates read as text",
        )
        for spelling in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y")
    },
}


@pytest.mark.parametrize("name", CLEAN)
def test_the_clean_result(name):
    pd.testing.assert_frame_equal(main_job(CLEAN[name]), main_job(csv()))


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_that_names_the_cause(name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        main_job(text)


def test_rows_that_end_in_a_separator():
    header, *rows = csv().splitlines()
    data = pd.read_csv(io.StringIO("\n".join([header, *(f"{row}," for row in rows)])))
    with pytest.warns(RecipesWarning, match="index_col=False"):
        recipe("body_mass_g ~ .", data=data)


@pytest.mark.parametrize("pattern", ["Zone {}", "{}th", "{0}-{0}9 years"])
def test_numbered_levels_are_ordinary(pattern):
    data = pd.DataFrame({"g": [pattern.format(each) for each in np.arange(80) % 20 + 4]})
    assert recipe("~ .", data=data).step_dummy("g").prep().bake().shape == (80, 19)
