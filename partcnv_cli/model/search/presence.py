"""From what a change adds to the score, to the probability that any cells carry it."""

from dataclasses import dataclass, replace

from partcnv_cli.model.em import expit, logit
from partcnv_cli.model.search.prior import MARGIN

# `detected` from the first probability, and `not_detected` up to the second.
DETECTED_FROM, RULED_OUT_UP_TO = 0.95, 0.1
# Real cells have structure that the model lacks, so its log odds are divided by this.
TEMPERING = MARGIN / float(logit(DETECTED_FROM))


@dataclass(frozen=True)
class Support:
    """What the cells add to the score with a change, and what `detected` needs them to add."""

    evidence: float
    threshold: float
    alleles: float | None = None  # their part of the pooled evidence

    @property
    def presence(self) -> float:
        """A threshold is the log odds against the change, plus the margin."""
        return float(expit((self.evidence - self.threshold + MARGIN) / TEMPERING))

    def short(self) -> "Support":
        """For what the tree lacks. Had it looked better, the search tried it and came back."""
        return replace(self, evidence=min(self.evidence, self.threshold - 1))

    def __str__(self) -> str:
        return f"evidence {self.evidence:.1f}, against a threshold of {self.threshold:.1f}"
