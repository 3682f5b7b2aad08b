"""Convert what earlier format versions stored, as it loads. Nothing else knows of them."""

from typing import Any

from .stored_format import FORMAT_VERSION, check_format_version


def upgrade_vocabulary(stored: dict[str, Any]) -> dict[str, Any]:
    check_format_version(stored["format_version"])
    fields = [{"kind": "number" if entry["scale"] else "category"} | entry for entry in stored["fields"]]
    return stored | {"format_version": FORMAT_VERSION, "fields": fields}
