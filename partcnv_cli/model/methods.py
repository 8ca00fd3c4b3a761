"""One entrance to the three methods."""

from partcnv_cli.hypothesis import Hypothesis
from partcnv_cli.model.fit import Fit
from partcnv_cli.model.published import fit_published
from partcnv_cli.options import Method
from partcnv_cli.sample import Sample


def fit_sample(sample: Sample, hypothesis: Hypothesis, method: Method) -> Fit:
    return fit_published(sample, hypothesis, refine=method == Method.PARTCNVH)
