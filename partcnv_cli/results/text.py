"""JSON that every reader takes."""

import json
from pathlib import Path
from typing import Any


def well_formed(content: Any) -> Any:
    """A copy with ? for each byte of a file's name that is not UTF-8. Tuples become lists."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False)
    return json.loads(text.encode(errors="replace"))


def json_text(content: Any) -> str:
    return json.dumps(well_formed(content), indent=2)


def write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json_text(content) + "\n", encoding="utf-8")
