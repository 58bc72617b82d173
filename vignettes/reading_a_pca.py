"""Read a PCA: how much each component holds, what it is made of, and where the rows lie.

Pictures are saved in `figures/`.
"""

from pathlib import Path

import numpy as np

from recipes_py import *

Path("figures").mkdir(exist_ok=True)

iris = load_dataset("iris")
sizes = np.log(iris.drop(columns="Species"))
pca = prcomp(sizes, scale=True)
print(pca.summary().round(4), pca.rotation.round(3), sep="\n\n", end="\n\n")

pca.autoplot("scree").savefig("figures/pca_scree.png")
pca.autoplot("loadings").savefig("figures/pca_loadings.png")
pca.autoplot("scores", color=iris["Species"]).savefig("figures/pca_scores.png")
pca.autoplot("biplot", color=iris["Species"]).savefig("figures/pca_biplot.png")

# The way back: two components of the four give nearly the same measurements.
missed = (pca.reconstruct(num_comp=2) - sizes).abs().mean()
print("Mean error from two components:", missed.round(3).to_dict(), end="\n\n")

# A prepped step_pca has the same pictures. Here there are 100 variables.
meats = load_dataset("meats")
spectra = (
    recipe("fat ~ . - water - protein", data=meats)
    .step_normalize(all_predictors())
    .step_pca(all_predictors(), num_comp=4)
    .prep()
)
print(spectra.tidy(2, type="variance").query("terms == 'percent variance'").head(4))
spectra.autoplot("loadings").savefig("figures/spectra_loadings.png")
spectra.autoplot("biplot", color="fat", components=(2, 3)).savefig("figures/spectra_biplot.png")
