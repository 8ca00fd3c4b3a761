"""A stretch of one chromosome."""

from dataclasses import dataclass

AUTOSOMES = tuple(f"chr{number}" for number in range(1, 23))
CHROMOSOMES = (*AUTOSOMES, "chrX", "chrY")


@dataclass(frozen=True)
class Region:
    chromosome: str
    start: int
    end: int

    def overlaps(self, other: "Region") -> bool:
        return (
            self.chromosome == other.chromosome
            and self.start < other.end
            and other.start < self.end
        )

    def shared_bases(self, other: "Region") -> int:
        bases = min(self.end, other.end) - max(self.start, other.start)
        return max(bases, 0) * (self.chromosome == other.chromosome)
