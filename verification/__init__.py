"""Statistical checks of the default method on simulated samples, apart from the unit tests.

`samples` simulates and calls, `scores` compares one call with the truth, `targets` judges the
scores of all replicates, and `groups` says which samples are drawn and what they must show.
"""
