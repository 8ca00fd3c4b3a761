"""From ISCN text to clones, their net copies, and the aberrations to look for."""
