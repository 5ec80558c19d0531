"""The web app on a real port, and its visitors."""

import os
import re
import socket
import threading
from pathlib import Path

import httpx
import uvicorn

from firstlight.app.main import create_app
from firstlight.jobs import users

PASSWORD = "correct horse battery"


def keep_screenshot(page, name):
    """Set SCREENSHOTS to a folder to look at the pages."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


class Visitor(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, timeout=120, trust_env=False)

    def form_token(self):
        return re.search(r'name="form" value="(.+?)"', self.get("/sign-in").text)[1]

    def submit(self, path, files=None, **fields):
        return self.post(path, data={"form": self.form_token(), **fields}, files=files)

    def join(self, link, name=""):
        assert self.submit(link, name=name, password=PASSWORD).status_code == 200
        return self


class Site:
    def __init__(self, study):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.study = study.using(app_url=self.url)
        self.settings = self.study.settings
        self.app = create_app(self.settings)
        self.server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, access_log=False))
        self.thread = threading.Thread(target=self.server.run, args=[[self.socket]], daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.server.should_exit = True
        self.thread.join()

    def invitation(self, role, who):
        if role in ("participant", "guardian"):
            return users.invite(self.settings, [who], role)[0].link
        return users.add_staff(self.settings, who, role)

    def visitor(self, role=None, who=None):
        """`who` is a roster id, or a name for staff."""
        visitor = Visitor(self.url)
        if role == "api":
            visitor.headers["authorization"] = f"Bearer {self.invitation(role, who or role)}"
        elif role:
            visitor.join(self.invitation(role, who or role), f"{role}-{who}")
        return visitor
