"""From the tree that was found to each change's verdict, and the power to have seen it."""
