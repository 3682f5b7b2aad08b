import json
import lzma
import zipfile
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import datasets
import pytest

from dataset_scripts import BUILDERS
from dataset_scripts.source_file import SourceFile


@pytest.fixture
def server(tmp_path):
    """A loopback server of `server.folder`, which lists the paths it was asked for in `server.requests`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            self.server.requests.append(self.path)

    folder = tmp_path / "served"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.requests = folder, []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(server, monkeypatch):
    """Pack made-up records as a corpus's real file is packed, and pin its builder to that file on `server`."""
    monkeypatch.delenv("RECIPENET_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)

    def publish(name, records=()):
        # Enough publications to fill all three splits.
        filler = [
            {"doi": f"10.0/{n}", "target": {}, "precursors": [], "operations": [{"type": "MixingOperation"}] * 2}
            for n in range(30)
        ]
        records = [*records, *filler]
        path = server.folder / BUILDERS[name].SOURCE.name
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr(f"__MACOSX/._{path.stem}", b"\0")
                archive.writestr(path.stem, json.dumps(records))
        else:
            path.write_bytes(lzma.compress(json.dumps({"reactions": records}).encode(), preset=0))
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        monkeypatch.setattr(BUILDERS[name], "SOURCE", SourceFile(url, sha256(path.read_bytes()).hexdigest()))
        return path

    return publish
