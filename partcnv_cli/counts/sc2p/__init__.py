"""SC2P (Wu, Su and Wu, 2021): a normalisation factor for each gene in each cell, for read counts.

A count is either background or comes from an active gene. Only active genes show a cell's
technical bias, and only they are corrected for it. Logarithms of counts are to base 2.
"""
