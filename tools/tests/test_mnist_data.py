import contextlib
import gzip
import hashlib
import http.server
import io
import os
import shutil
import tempfile
import threading
import unittest
from functools import partial
from pathlib import Path
from unittest import mock

from tools import mnist_data

NAMES = list(mnist_data.SHA256)


class FindDataTest(unittest.TestCase):
    """Against a loopback mirror whose files hold their own names, and a stand-in for Debian."""

    def setUp(self):
        root = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, root)
        self.cache, self.mirror = root / "cache", root / "mirror"
        self.mirror.mkdir()
        for name in NAMES:
            (self.mirror / name).write_bytes(gzip.compress(name.encode()))
        handler = partial(http.server.SimpleHTTPRequestHandler, directory=self.mirror)
        self.server = http.server.HTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.go_offline)
        self.fetch_fashion = mock.Mock(side_effect=partial(shutil.copytree, self.mirror))
        for patch in (
            mock.patch.dict(mnist_data.SHA256, {name: hashlib.sha256(name.encode()).hexdigest() for name in NAMES}),
            mock.patch.dict(os.environ, REEL_MNIST_MIRROR=f"http://127.0.0.1:{self.server.server_port}", no_proxy="*"),
            mock.patch.object(mnist_data, "fetch_fashion_mnist", self.fetch_fashion),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def go_offline(self):
        self.server.shutdown()
        self.server.server_close()

    def find(self):
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            return mnist_data.find_data(self.cache).name, messages.getvalue()

    def test_downloads_once(self):
        self.assertEqual(self.find()[0], "mnist")
        self.go_offline()
        self.assertEqual(self.find(), ("mnist", ""))

    def test_replaces_a_damaged_copy(self):
        self.find()
        damaged = self.cache / "mnist" / NAMES[1]
        damaged.write_bytes(damaged.read_bytes()[:-9])
        folder, messages = self.find()
        self.assertEqual((folder, messages.count("downloading")), ("mnist", 1))
        self.assertTrue(mnist_data.is_intact(damaged))

    def test_keeps_nothing_of_a_bad_download(self):
        good = (self.mirror / NAMES[0]).read_bytes()
        for contents in (gzip.compress(b"other"), good[:-4], b"<html>log in first</html>", b""):
            with self.subTest(contents):
                (self.mirror / NAMES[0]).write_bytes(contents)
                folder, messages = self.find()
                self.assertEqual(folder, "fashion-mnist")
                self.assertIn("wrong checksum", messages)
                self.assertEqual(list((self.cache / "mnist").iterdir()), [])

    def test_gives_up_on_a_silent_mirror(self):
        self.server.shutdown()  # it still accepts connections
        with mock.patch.object(mnist_data, "MIRROR_TIMEOUT_S", 0.1):
            self.assertIn("timed out", self.find()[1])

    def test_offline_it_says_fashion_mnist_every_time(self):
        self.go_offline()
        for _ in range(2):
            folder, messages = self.find()
            self.assertEqual(folder, "fashion-mnist")
            self.assertIn("THIS IS FASHION-MNIST", messages)
        self.fetch_fashion.assert_called_once()
