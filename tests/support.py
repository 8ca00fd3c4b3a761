"""What tests of every part need: the command, and the real data when it is there."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
REAL_DATA = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="../shared/data is missing")


def partcnv(*arguments, status=0, **options):
    """Run the command as a user would, and check its exit status and that it did not crash."""
    command = [sys.executable, "-m", "partcnv_cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done
