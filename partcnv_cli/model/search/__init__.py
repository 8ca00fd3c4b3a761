"""The score of a tree of clones, and the moves that raise it."""
