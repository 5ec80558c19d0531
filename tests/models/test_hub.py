import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "model.safetensors": bytes(range(256)) * 400}
FETCH = f"""
from firstlight.core.errors import FirstlightError
from firstlight.models.hub import Base, file_digest
try:
    folder = Base(name="study/model", revision="{COMMIT}").fetch(None)
    print(file_digest(folder / "model.safetensors"))
except FirstlightError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        listed = [{"type": "file", "path": n, "size": len(c), "oid": "0"} for n, c in FILES.items()]
        about = {"id": "study/model", "sha": COMMIT, "siblings": [{"rfilename": n} for n in FILES]}
        body = (
            FILES.get(self.path.rpartition("/")[2])
            or json.dumps(listed if "/tree/" in self.path else about).encode()
        )
        self.send_response(404 if self.server.state == "gone" else 200)
        for name, value in {
            "x-repo-commit": COMMIT,
            "etag": len(body),
            "content-length": len(body),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if self.server.state == "cutting" and len(body) > 9999:
            body, self.server.state = body[:5000], "gone"
        self.wfile.write(body)


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_that_is_cut_short_is_never_used_and_is_finished_later(hub, tmp_path):
    def fetch(**more):
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        command, environment = [sys.executable, "-c", FETCH], os.environ | own | more
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    hub.state = "cutting"
    assert "cannot download the model study/model" in fetch()
    assert "the model study/model" in fetch(HF_HUB_OFFLINE="1")
    hub.state = "whole"
    assert fetch().strip() == hashlib.sha256(FILES["model.safetensors"]).hexdigest()
