"""A local stand-in for Poly Haven, with the endpoints and fields of their swagger.yml."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest
from demo_plate import bundled_panorama
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.library.poly_haven import API_VARIABLE

HEIGHTS = {"1k": 64, "2k": 128}  # far smaller than the real ones
CATEGORIES = {"forest": "Nature/Forests & Woodland", "city": "Streets & Town/Squares"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers))
        if server.busy:
            server.busy -= 1
            self._send(429, b"", {"Retry-After": "0"})
        elif self.path in server.pictures:
            self._send_picture(server.pictures[self.path])
        elif self.path == "/assets?type=hdris":
            self._send(200, json.dumps(server.assets).encode())
        elif (name := self.path.removeprefix("/files/")) in server.files:
            self._send(200, json.dumps(server.files[name]).encode())
        else:
            self._send(404, b"")

    def _send_picture(self, content):
        asked = self.headers["Range"] if self.server.has_ranges else None
        start = int(asked.removeprefix("bytes=").removesuffix("-")) if asked else 0
        headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self._send(206 if asked else 200, content[start:], headers, self.server.cut_after)

    def _send(self, status, body, headers=None, cut_after=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut_after])


class PolyHaven(ThreadingHTTPServer):
    busy = 0  # requests still to be refused
    cut_after = None  # bytes of each picture, after which the line drops
    has_ranges = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.assets, self.files, self.pictures = [], {}, {}, {}
        for rank, (name, category) in enumerate(CATEGORIES.items()):
            self.assets[name] = {
                "name": name.title(),
                "type": 0,
                "date_published": 1600725600,
                "download_count": 100 - rank,
                "authors": {"Poly Haven": "All"},
                "category": category,
                "categories": ["outdoor"],
                "attributes": {"weather": "partly_cloudy", "environment": "outdoor"},
            }
            panorama = bundled_panorama(name)
            sizes = {size: {"hdr": self._offer(name, size, panorama)} for size in HEIGHTS}
            self.files[name] = {"hdri": sizes, "backplates": None}

    def _offer(self, name, size, panorama):
        path = f"/file/{name}_{size}.hdr"
        content = cv2.imencode(".hdr", sphere.resize(panorama, HEIGHTS[size])[..., ::-1])[1]
        self.pictures[path] = content.tobytes()
        return {
            "url": self.url + path,
            "md5": hashlib.md5(content).hexdigest(),
            "size": len(content),
        }


@pytest.fixture
def poly_haven(monkeypatch):
    with PolyHaven() as server:
        monkeypatch.setenv(API_VARIABLE, server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
