"""How each step's `prep` and `bake` grow with the rows and with the columns."""

from step_cases import CASES, step_data, with_step
from timing import seconds, table

ROWS, COLUMNS = (100_000, 1_000_000), (1_000, 10_000)
# These compare all pairs of rows or of columns, so it is their pairs that grow tenfold.
PAIRS_OF_ROWS = dict.fromkeys(("isomap", "kpca", "kpca_poly", "kpca_rbf"), (600, 1_900)) | {
    "impute_knn": (6_000, 19_000)
}
PAIRS_OF_COLUMNS = {"corr": (3_160, 10_000), "classdist": (95, 300), "select_backward": (95, 300)}


def time_of(name, rows, width):
    def once():
        # The frame is new each time, or the text steps would remember its tokens.
        data = step_data(rows, width, [CASES[name][0]])
        return seconds(lambda: with_step(name, data).prep().bake(data))

    first = once()
    return first if first > 1 else min(first, once())


def row(name):
    short = name.removeprefix("step_")
    tall = [time_of(name, rows, 3) for rows in PAIRS_OF_ROWS.get(short, ROWS)]
    height = 1_000 if short in ("classdist", "select_backward") else 100
    wide = [time_of(name, height, width) for width in PAIRS_OF_COLUMNS.get(short, COLUMNS)]
    return f"`{name}`", *tall, tall[1] / tall[0], *wide, wide[1] / wide[0]


def every_step():
    # The first use of a step imports what it needs, which is no part of its growth.
    for name in CASES:
        time_of(name, 100, 3)
    header = "Step", "100,000 rows", "1,000,000", "Growth", "1,000 columns", "10,000", "Growth"
    table("Seconds to prep and bake; the job grows tenfold", header, map(row, sorted(CASES)))
