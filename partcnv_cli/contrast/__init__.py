"""What differs between a clone and the normal cells of the same type."""
