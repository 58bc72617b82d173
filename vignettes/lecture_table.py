"""Principal component regression in one call, as R's pls package and the textbooks have it.

Pictures are saved in `figures/`.
"""

from pathlib import Path

from recipes_py import *

split = initial_split(load_dataset("hitters").dropna(), seed=13)
train, test = split.training(), split.testing()

fit = pcr("Salary ~ .", data=train, scale=True, validation="CV", seed=1)
print(fit.summary(), end="\n\n")
print("Fewest components within one standard error:", fit.select_ncomp("onesigma"))

for count in (5, 17, 19):
    scored = test.join(fit.predict(test, ncomp=count))
    error = rmse(scored, truth="Salary", estimate=".pred")[".estimate"].item()
    print(f"Test RMSE with {count} components: {error:.2f}")

Path("figures").mkdir(exist_ok=True)
fit.validationplot("RMSEP").savefig("figures/validation.png")
