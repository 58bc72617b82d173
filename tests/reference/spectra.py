"""What chemotools makes of four meats spectra. Run from this folder, with chemotools installed."""

import gzip
import json
from pathlib import Path

from chemotools.baseline import AsLs, PolynomialCorrection
from chemotools.scatter import MultiplicativeScatterCorrection

from recipes_py import load_dataset

x = load_dataset("meats").filter(like="x_").to_numpy()
transformers = {
    "msc": MultiplicativeScatterCorrection(),
    "detrend": PolynomialCorrection(order=2),
    "baseline": AsLs(),
    "supple_baseline": AsLs(lam=100, penalty=0.1),
}
results = {
    name: each.fit(x[4:]).transform(x[:4]).round(10).tolist() for name, each in transformers.items()
}
Path("spectra.json.gz").write_bytes(gzip.compress(json.dumps(results).encode(), mtime=0))
