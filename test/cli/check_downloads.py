"""`url`, `path` and `checksum`, against a server on the loopback interface."""

from __future__ import annotations

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from command import Case, main

TABLE = b"a,b\n1,2\n3,4\n"
CHECKSUM = hashlib.sha256(TABLE).hexdigest()
requests: list[str] = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        requests.append(self.path)
        kind = self.path.split("/")[1]
        self.send_response({"moved": 302, "gone": 404}.get(kind, 200))
        self.send_header("Location", "/whole/t.csv")
        self.send_header("Content-Length", str(len(TABLE)))
        self.end_headers()
        self.wfile.write(TABLE[:8] if kind == "cut" else TABLE)

    def log_message(self, *_: Any) -> None:
        pass


class Downloads(Case):
    def setUp(self) -> None:
        super().setUp()
        os.environ.update(no_proxy="*", XDG_CACHE_HOME=str(Path.cwd() / "cache"))
        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.root = f"http://127.0.0.1:{server.server_port}"
        self.package("gone", path="probe")
        if "without libcurl" in self.reel("data", status=1).stderr:
            self.skipTest("built without libcurl")
        requests.clear()

    def package(self, kind: str, **keys: str) -> None:
        self.write({"model": [], "train": {"data": [{"csv": {"url": f"{self.root}/{kind}/t.csv?v=1", **keys}}]}})

    def test_a_file_is_downloaded_once(self) -> None:
        for keys, pattern in (
            ({"path": "new/folder", "checksum": CHECKSUM.upper()}, "new/folder/t.csv"),
            ({"path": "own.csv"}, "own.csv"),
            ({}, "cache/reel/*/t.csv"),
        ):
            requests.clear()
            self.package("moved", **keys)
            for _ in range(2):
                assert "2 samples" in self.reel("data").stdout
            assert requests == ["/moved/t.csv?v=1", "/whole/t.csv"]
            assert [path.read_bytes() for path in Path().glob(pattern)] == [TABLE]

    def test_a_failure_leaves_nothing(self) -> None:
        for kind, cause in {"cut": "cannot download", "gone": "404", "whole": CHECKSUM}.items():
            self.package(kind, path="files", checksum="a" * 64)
            self.refused("data", "spec.yml:", cause)
            assert not list(Path("files").iterdir())

    def test_a_file_that_fails_its_checksum_is_replaced_but_kept(self) -> None:
        self.write("mine\n", "t.csv")
        self.package("cut", path=".", checksum=CHECKSUM)
        self.refused("data", "cannot download")
        self.refused(
            "data",
            "has the SHA-256",
            options=("--set", "train.data.0.csv.url=null", "--set", "train.data.0.csv.path=t.csv"),
        )
        assert Path("t.csv").read_text() == "mine\n"
        self.package("whole", path=".", checksum=CHECKSUM)
        assert "t.csv.old" in self.reel("data").stderr
        assert (Path("t.csv").read_bytes(), Path("t.csv.old").read_text()) == (TABLE, "mine\n")


if __name__ == "__main__":
    main()
