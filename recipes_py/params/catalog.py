"""The parameters that steps and models tune, under the names and ranges of R's dials."""

from __future__ import annotations

import math
from collections.abc import Sequence

from attrs import evolve

from recipes_py.params.parameter import Parameter


def num_comp(range: tuple[int, int | None] = (1, None), trans: str | None = "usual") -> Parameter:
    """The number of components. Fewer is simpler, but 0 turns the step off.

    Without an upper end, a workflow takes one from its data.
    """
    return Parameter(
        name="num_comp",
        label="Number of components",
        limits=(0, math.inf),
        integer=True,
        simpler="low",
        top="components",
        off=0,
    ).with_range(range, trans)


def threshold(range: tuple[float, float] = (0, 1), trans: str | None = "usual") -> Parameter:
    """A share from 0 to 1, such as that of the variance which the components must hold."""
    return Parameter(name="threshold", label="Threshold", limits=(0, 1), simpler="low").with_range(
        range, trans
    )


def num_terms(range: tuple[int, int | None] = (1, None), trans: str | None = "usual") -> Parameter:
    """The number of terms to keep. Less is simpler."""
    return Parameter(
        name="num_terms",
        label="Number of terms",
        integer=True,
        limits=(1, math.inf),
        simpler="low",
        top="columns",
    ).with_range(range, trans)


def deg_free(range: tuple[int, int] = (1, 5), trans: str | None = "usual") -> Parameter:
    """Degrees of freedom. Less is simpler."""
    return Parameter(
        name="deg_free",
        label="Degrees of freedom",
        integer=True,
        limits=(0, math.inf),
        simpler="low",
    ).with_range(range, trans)


def spline_degree(range: tuple[int, int] = (1, 10), trans: str | None = "usual") -> Parameter:
    """A spline's degrees of freedom. Less is simpler."""
    return Parameter(
        name="spline_degree",
        label="Spline degrees of freedom",
        integer=True,
        limits=(0, math.inf),
        simpler="low",
    ).with_range(range, trans)


def degree(range: tuple[float, float] = (1, 3), trans: str | None = "usual") -> Parameter:
    """A polynomial's degree, which may be a fraction. Less is simpler."""
    return Parameter(
        name="degree", label="Polynomial degree", limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def degree_int(range: tuple[int, int] = (1, 3), trans: str | None = "usual") -> Parameter:
    """A polynomial's degree, in whole numbers. Less is simpler."""
    return Parameter(
        name="degree_int",
        label="Polynomial degree",
        integer=True,
        limits=(0, math.inf),
        simpler="low",
    ).with_range(range, trans)


def neighbors(range: tuple[int, int] = (1, 10), trans: str | None = "usual") -> Parameter:
    """The number of nearest neighbours. More is simpler."""
    return Parameter(
        name="neighbors",
        label="Number of neighbors",
        integer=True,
        limits=(1, math.inf),
        simpler="high",
    ).with_range(range, trans)


def num_breaks(range: tuple[int, int] = (2, 10), trans: str | None = "usual") -> Parameter:
    """The number of bins. Less is simpler."""
    return Parameter(
        name="num_breaks", label="Number of bins", integer=True, limits=(2, math.inf), simpler="low"
    ).with_range(range, trans)


def min_unique(range: tuple[int, int] = (5, 15), trans: str | None = "usual") -> Parameter:
    """The fewest distinct values for each bin. More is simpler."""
    return Parameter(
        name="min_unique",
        label="Distinct values per bin",
        integer=True,
        limits=(1, math.inf),
        simpler="high",
    ).with_range(range, trans)


def freq_cut(range: tuple[float, float] = (5, 25), trans: str | None = "usual") -> Parameter:
    """The ratio of the commonest value to the next, for `step_nzv`. Less is simpler."""
    return Parameter(
        name="freq_cut", label="Frequency ratio", limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def unique_cut(range: tuple[float, float] = (0, 100), trans: str | None = "usual") -> Parameter:
    """The percentage of distinct values, for `step_nzv`. More is simpler."""
    return Parameter(
        name="unique_cut", label="Percent distinct", limits=(0, 100), simpler="high"
    ).with_range(range, trans)


def window_size(range: tuple[int, int] = (3, 11), trans: str | None = "usual") -> Parameter:
    """The odd number of rows or channels in a moving window. More is simpler."""
    return Parameter(
        name="window_size",
        label="Window size",
        integer=True,
        odd=True,
        limits=(3, math.inf),
        simpler="high",
    ).with_range(range, trans)


def deriv(range: tuple[int, int] = (0, 2), trans: str | None = "usual") -> Parameter:
    """Which derivative of a spectrum to take; 0 is none. Less is simpler."""
    return Parameter(
        name="deriv", label="Derivative", integer=True, limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def stiffness(range: tuple[float, float] = (2, 8), trans: str | None = "usual") -> Parameter:
    """The stiffness of a spectrum's baseline, in powers of 10. More is simpler."""
    return Parameter(
        name="stiffness", label="Stiffness", log_base=10, limits=(0, 1e10), simpler="high"
    ).with_range(range, trans)


def asymmetry(range: tuple[float, float] = (-3, -1), trans: str | None = "usual") -> Parameter:
    """The weight of the channels above a baseline, in powers of 10. More is simpler."""
    return Parameter(
        name="asymmetry", label="Asymmetry", log_base=10, limits=(0, 1), simpler="high"
    ).with_range(range, trans)


def trim_amount(range: tuple[float, float] = (0, 0.5), trans: str | None = "usual") -> Parameter:
    """The share that a mean leaves out at each end. Less is simpler."""
    return Parameter(
        name="trim_amount", label="Share trimmed", limits=(0, 0.5), simpler="low"
    ).with_range(range, trans)


def harmonic_frequency(
    range: tuple[float, float] = (0.01, 1), trans: str | None = "usual"
) -> Parameter:
    """The frequency of a harmonic. Less is simpler."""
    return Parameter(
        name="harmonic_frequency", label="Frequency", limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def rbf_sigma(range: tuple[float, float] = (-10, 0), trans: str | None = "usual") -> Parameter:
    """A radial kernel's inverse width, in powers of 10. Less is simpler."""
    return Parameter(
        name="rbf_sigma",
        label="Radial basis sigma",
        log_base=10,
        limits=(0, math.inf),
        simpler="low",
    ).with_range(range, trans)


def scale_factor(range: tuple[float, float] = (-10, -1), trans: str | None = "usual") -> Parameter:
    """A polynomial kernel's scale, in powers of 10. Less is simpler."""
    return Parameter(
        name="scale_factor", label="Scale factor", log_base=10, limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def kernel_offset(range: tuple[float, float] = (0, 2), trans: str | None = "usual") -> Parameter:
    """A polynomial kernel's offset. More is simpler."""
    return Parameter(
        name="kernel_offset", label="Kernel offset", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def over_ratio(range: tuple[float, float] = (0.8, 1.2), trans: str | None = "usual") -> Parameter:
    """The size that `step_upsample` raises classes to, over the largest's. Less is simpler."""
    return Parameter(
        name="over_ratio", label="Over-sampling ratio", limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def under_ratio(range: tuple[float, float] = (0.8, 1.2), trans: str | None = "usual") -> Parameter:
    """The size that `step_downsample` cuts classes to, over the smallest's. More is simpler."""
    return Parameter(
        name="under_ratio", label="Under-sampling ratio", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def penalty(range: tuple[float, float] = (-10, 0), trans: str | None = "usual") -> Parameter:
    """The amount of regularisation, in powers of 10. More is simpler.

    A search that is given a count for its grid, and no range for this, takes one from the data.
    """
    return Parameter(
        name="penalty", label="Penalty", log_base=10, limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def mixture(range: tuple[float, float] = (0, 1), trans: str | None = "usual") -> Parameter:
    """The penalty's mix, from 0 for ridge to 1 for the lasso. More is simpler."""
    return Parameter(
        name="mixture", label="Share of lasso penalty", limits=(0, 1), simpler="high"
    ).with_range(range, trans)


def trees(range: tuple[int, int] = (1, 2000), trans: str | None = "usual") -> Parameter:
    """The number of trees. Less is simpler."""
    return Parameter(
        name="trees", label="Number of trees", integer=True, limits=(1, math.inf), simpler="low"
    ).with_range(range, trans)


def min_n(range: tuple[int, int] = (2, 40), trans: str | None = "usual") -> Parameter:
    """The fewest rows in a node that is split. More is simpler."""
    return Parameter(
        name="min_n",
        label="Smallest node to split",
        integer=True,
        limits=(1, math.inf),
        simpler="high",
    ).with_range(range, trans)


def mtry(range: tuple[int, int | None] = (1, None), trans: str | None = "usual") -> Parameter:
    """The number of predictors tried at each split. Less is simpler."""
    return Parameter(
        name="mtry",
        label="Predictors tried per split",
        integer=True,
        limits=(1, math.inf),
        simpler="low",
        top="columns",
    ).with_range(range, trans)


def tree_depth(range: tuple[int, int] = (1, 15), trans: str | None = "usual") -> Parameter:
    """A tree's greatest depth. Less is simpler."""
    return Parameter(
        name="tree_depth", label="Tree depth", integer=True, limits=(1, math.inf), simpler="low"
    ).with_range(range, trans)


def cost_complexity(
    range: tuple[float, float] = (-10, -1), trans: str | None = "usual"
) -> Parameter:
    """How hard a tree is pruned, in powers of 10. More is simpler."""
    return Parameter(
        name="cost_complexity",
        label="Cost of complexity",
        log_base=10,
        limits=(0, 1),
        simpler="high",
    ).with_range(range, trans)


def learn_rate(range: tuple[float, float] = (-10, -1), trans: str | None = "usual") -> Parameter:
    """The learning rate, in powers of 10. Less is simpler."""
    return Parameter(
        name="learn_rate", label="Learning rate", log_base=10, limits=(0, 1), simpler="low"
    ).with_range(range, trans)


def loss_reduction(
    range: tuple[float, float] = (-10, 1.5), trans: str | None = "usual"
) -> Parameter:
    """The least that a split must gain, in powers of 10. More is simpler."""
    return Parameter(
        name="loss_reduction",
        label="Smallest loss reduction",
        log_base=10,
        limits=(0, math.inf),
        simpler="high",
    ).with_range(range, trans)


def sample_prop(range: tuple[float, float] = (0.1, 1), trans: str | None = "usual") -> Parameter:
    """The share of rows that each tree sees. Less is simpler."""
    return Parameter(
        name="sample_prop", label="Share of rows sampled", limits=(0, 1), simpler="low"
    ).with_range(range, trans)


def stop_iter(range: tuple[int, int] = (3, 20), trans: str | None = "usual") -> Parameter:
    """The rounds without improvement that end boosting. Less is simpler."""
    return Parameter(
        name="stop_iter",
        label="Rounds before stopping",
        integer=True,
        limits=(1, math.inf),
        simpler="low",
    ).with_range(range, trans)


def dist_power(range: tuple[float, float] = (1, 2), trans: str | None = "usual") -> Parameter:
    """The power of a Minkowski distance. More is simpler."""
    return Parameter(
        name="dist_power", label="Minkowski power", limits=(1, math.inf), simpler="high"
    ).with_range(range, trans)


def cost(range: tuple[float, float] = (-10, 5), trans: str | None = "usual") -> Parameter:
    """A support vector machine's cost of errors, in powers of 2. Less is simpler."""
    return Parameter(
        name="cost", label="Cost", log_base=2, limits=(0, math.inf), simpler="low"
    ).with_range(range, trans)


def svm_margin(range: tuple[float, float] = (0, 0.2), trans: str | None = "usual") -> Parameter:
    """The errors that support vector regression ignores. More is simpler."""
    return Parameter(
        name="svm_margin", label="Insensitivity margin", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def hidden_units(range: tuple[int, int] = (1, 10), trans: str | None = "usual") -> Parameter:
    """The size of a network's hidden layer. Less is simpler."""
    return Parameter(
        name="hidden_units", label="Hidden units", integer=True, limits=(1, math.inf), simpler="low"
    ).with_range(range, trans)


def epochs(range: tuple[int, int] = (10, 1000), trans: str | None = "usual") -> Parameter:
    """The number of passes over the training rows. Less is simpler."""
    return Parameter(
        name="epochs", label="Epochs", integer=True, limits=(1, math.inf), simpler="low"
    ).with_range(range, trans)


def min_dist(range: tuple[float, float] = (-4, 0), trans: str | None = "usual") -> Parameter:
    """How closely UMAP may pack rows, in powers of 10."""
    return Parameter(
        name="min_dist", label="Least distance between points", log_base=10, limits=(0, 1)
    ).with_range(range, trans)


def num_clusters(range: tuple[int, int] = (1, 10), trans: str | None = "usual") -> Parameter:
    """The number of clusters. Less is simpler."""
    return Parameter(
        name="num_clusters",
        label="Number of clusters",
        integer=True,
        limits=(1, math.inf),
        simpler="low",
    ).with_range(range, trans)


def smoothness(range: tuple[float, float] = (0.5, 1.5), trans: str | None = "usual") -> Parameter:
    """What a kernel density's usual bandwidth is multiplied by. More is simpler."""
    return Parameter(
        name="smoothness", label="Kernel smoothness", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def Laplace(range: tuple[float, float] = (0, 3), trans: str | None = "usual") -> Parameter:
    """What naive Bayes adds to each level's count. More is simpler."""
    return Parameter(
        name="Laplace", label="Laplace correction", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def predictor_prop(range: tuple[float, float] = (0, 1), trans: str | None = "usual") -> Parameter:
    """The share of the predictors that a component may use. Less is simpler."""
    return Parameter(
        name="predictor_prop", label="Share of predictors", limits=(0, 1), simpler="low"
    ).with_range(range, trans)


def prop_terms(range: tuple[float, float] = (0.05, 1), trans: str | None = "usual") -> Parameter:
    """The share of the columns to keep. Less is simpler."""
    return Parameter(
        name="prop_terms", label="Share of columns kept", limits=(0, 1), simpler="low"
    ).with_range(range, trans)


def class_cost(range: tuple[float, float] = (0, 5), trans: str | None = "usual") -> Parameter:
    """The cost of missing the first class, over that of missing the second."""
    return Parameter(name="class_cost", label="Class cost", limits=(0, math.inf)).with_range(
        range, trans
    )


def summary_stat(values: Sequence[str] | None = None) -> Parameter:
    """The statistic of a moving window."""
    choices = ("mean", "median", "sd", "var", "sum", "prod", "min", "max")
    return Parameter(name="summary_stat", label="Statistic", values=choices).with_values(values)


def cut_height(
    range: tuple[float, float | None] = (0, None), trans: str | None = "usual"
) -> Parameter:
    """The height at which a tree of clusters is cut; give its upper end. More is simpler."""
    return Parameter(
        name="cut_height", label="Cut height", limits=(0, math.inf), simpler="high"
    ).with_range(range, trans)


def linkage_method(values: Sequence[str] | None = None) -> Parameter:
    """How the distance between two clusters is measured."""
    choices = "ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid"
    return Parameter(name="linkage_method", label="Linkage", values=choices).with_values(values)


def weight_func(values: Sequence[str] | None = None) -> Parameter:
    """How neighbours are weighted by distance."""
    choices = (
        "rectangular",
        "triangular",
        "epanechnikov",
        "biweight",
        "triweight",
        "cos",
        "inv",
        "gaussian",
        "rank",
        "optimal",
    )
    return Parameter(name="weight_func", label="Distance weighting", values=choices).with_values(
        values
    )


def activation(values: Sequence[str] | None = None) -> Parameter:
    """A network's activation function."""
    choices = ("relu", "tanh", "sigmoid", "linear")
    return Parameter(name="activation", label="Activation", values=choices).with_values(values)


def decision_threshold() -> Parameter:
    """A tailor's `threshold`, neither end of which is the simpler."""
    return evolve(threshold(), simpler=None)


def buffer(range: tuple[float, float] = (0, 0.5), trans: str | None = "usual") -> Parameter:
    """Half the width of an equivocal zone. Less is simpler."""
    return Parameter(name="buffer", label="Buffer size", limits=(0, 0.5), simpler="low").with_range(
        range, trans
    )


def lower_limit(
    range: tuple[float | None, float | None] = (None, None), trans: str | None = "usual"
) -> Parameter:
    """The least that is predicted. It has no default range."""
    return Parameter(name="lower_limit", label="Lower limit").with_range(range, trans)


def upper_limit(
    range: tuple[float | None, float | None] = (None, None), trans: str | None = "usual"
) -> Parameter:
    """The most that is predicted. It has no default range."""
    return Parameter(name="upper_limit", label="Upper limit").with_range(range, trans)


def cal_method_class(values: Sequence[str] | None = None) -> Parameter:
    """How probabilities are calibrated."""
    choices = ("logistic", "multinomial", "isotonic", "isotonic_boot", "beta", "none")
    return Parameter(name="method", label="Calibration", values=choices).with_values(values)


def cal_method_reg(values: Sequence[str] | None = None) -> Parameter:
    """How numeric predictions are calibrated."""
    choices = ("linear", "isotonic", "isotonic_boot", "none")
    return Parameter(name="method", label="Calibration", values=choices).with_values(values)


def prod_degree(range: tuple[int, int] = (1, 2), trans: str | None = "usual") -> Parameter:
    """The degree of a polynomial kernel. Less is simpler."""
    return Parameter(
        name="prod_degree",
        label="Degree of interaction",
        integer=True,
        limits=(1, math.inf),
        simpler="low",
    ).with_range(range, trans)


def frac_common_cov(range: tuple[float, float] = (0, 1), trans: str | None = "usual") -> Parameter:
    """The share of a class's covariance matrix that all have in common. More is simpler."""
    return Parameter(
        name="frac_common_cov",
        label="Share of the common covariance",
        limits=(0, 1),
        simpler="high",
    ).with_range(range, trans)


def frac_identity(range: tuple[float, float] = (0, 1), trans: str | None = "usual") -> Parameter:
    """How far a covariance matrix is shrunk towards the identity. More is simpler."""
    return Parameter(
        name="frac_identity", label="Share of the identity matrix", limits=(0, 1), simpler="high"
    ).with_range(range, trans)
