"""A regression line against a principal component line, checks on a regression, and weights.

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

# Frequency weights: a table of counts gives the fit of the rows that it counts.
rounded = penguins[["body_mass_g", "species"]].round(-2)
counts = rounded.value_counts().reset_index(name="n")
flow = workflow("body_mass_g ~ species", linear_reg())
print(f"\n{len(rounded)} rows, and then {len(counts)} counts:")
print(flow.fit(rounded).tidy().round(2))
print(flow.add_case_weights(frequency_weights("n")).fit(counts).tidy().round(2), end="\n\n")

# Importance weights: a mean of more birds is more precise, and should count for more. It is still
# one row, so the standard errors have only the groups to go by.
groups = penguins.groupby(["species", "island", "sex"], observed=True)
means = groups[["body_mass_g", "flipper_length_mm"]].mean().assign(birds=groups.size())
print(lm("body_mass_g ~ flipper_length_mm", means, weights="birds").tidy().round(2), end="\n\n")

# Errors that hold when the residuals' spread varies, and a test of two terms together.
print(fit.tidy(vcov="HC3").round(2), end="\n\n")
print(lm("body_mass_g ~ flipper_length_mm", data=penguins).anova(fit))
