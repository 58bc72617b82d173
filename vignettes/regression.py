"""A regression line against a principal component line, and the checks on a regression.

Pictures are saved in `figures/`.
"""

from pathlib import Path

from recipes_py import *

Path("figures").mkdir(exist_ok=True)
penguins = load_dataset("penguins").dropna()

# Regression makes the vertical residuals small, and PCA the perpendicular ones.
widths = load_dataset("iris").query("Species == 'virginica'")[["Sepal.Width", "Petal.Width"]]
prcomp(widths).autoplot("lines").savefig("figures/two_lines.png")

fit = lm("body_mass_g ~ flipper_length_mm + species + sex", data=penguins)
print(fit.summary(), end="\n\n")
print(fit.tidy(conf_int=True).round(2), end="\n\n")
print(fit.predict(penguins.head(3), type="pred_int").round(), end="\n\n")

print("The rows with the most influence:")
print(fit.augment().nlargest(3, ".cooksd").filter(regex=r"^\.").round(3))

for type in ("residuals", "qq", "observed"):
    fit.autoplot(type).savefig(f"figures/lm_{type}.png")
fit.autoplot("t_test", term="species_Chinstrap").savefig("figures/lm_t_test.png")
