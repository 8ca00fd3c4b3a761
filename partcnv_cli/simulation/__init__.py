"""Samples whose true clones are known: drawn from scratch, or planted in real cells."""
