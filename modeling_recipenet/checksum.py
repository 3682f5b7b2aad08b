"""A checksum in the metadata of a weights file. safetensors notices a file that is cut short, but not a changed bit."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import safe_open

_KEY = "recipenet_sha256"
_SIZE = 8  # bytes that give the header's length, and that the header is padded to


def add_checksum(path: Path) -> None:
    """The header is written here, because safetensors orders metadata at random, and equal models are equal files."""
    metadata, layout, data = _parts(path)
    header = json.dumps({"__metadata__": metadata | {_KEY: _digest(layout, data)}, **layout}, separators=(",", ":"))
    header += " " * (-len(header) % _SIZE)
    staged = path.with_name(f".{path.name}.new")
    try:
        staged.write_bytes(b"".join([len(header).to_bytes(_SIZE, "little"), header.encode(), data]))
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def is_intact(path: Path) -> bool:
    """A file without a checksum passes: an earlier release wrote it, or a tool that changed the weights on purpose."""
    with safe_open(path, "pt") as file:
        stored = (file.metadata() or {}).get(_KEY)
    return stored is None or stored == _digest(*_parts(path)[1:])


def _parts(path: Path) -> tuple[dict[str, str], dict[str, Any], memoryview]:
    whole = path.read_bytes()
    end = _SIZE + int.from_bytes(whole[:_SIZE], "little")
    layout = json.loads(whole[_SIZE:end])
    return layout.pop("__metadata__", {}), layout, memoryview(whole)[end:]


def _digest(layout: dict[str, Any], data: memoryview) -> str:
    digest = sha256(json.dumps(layout, sort_keys=True).encode())
    digest.update(data)
    return digest.hexdigest()
