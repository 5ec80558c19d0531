"""A server on loopback that speaks enough of Reddit's protocol for the real PRAW."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from study import NOW, picture

from firstlight.jobs import reddit


class Reddit(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.items, self.requests, self.hidden = {}, [], set()
        self.revoked, self.suspended, self.busy = set(), set(), 0
        self.media = {"/a.png": picture(), "/b.png": picture(size=(90, 90))}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def joined(self, study):
        return study.using(
            reddit_client_id="app",
            reddit_client_secret="secret",
            reddit_redirect_uri=f"{self.url}/back",
            reddit_contact="u/study",
            reddit_test_server=self.url,
        )

    def link(self, study, participant_id, account):
        state = dict(parse_qsl(urlsplit(reddit.invite(study.settings, participant_id)).query))[
            "state"
        ]
        return reddit.finish_link(study.settings, f"{self.url}/back?state={state}&code={account}#_")

    def add(self, author, kind="t3", days_ago=3, **fields):
        identity = f"i{len(self.items)}"
        words = (
            {"title": "A title", "selftext": "Some words."} if kind == "t3" else {"body": "Nice."}
        )
        created = NOW.timestamp() - days_ago * 86400
        about = {"id": identity, "name": f"{kind}_{identity}", "author": author, "edited": False}
        item = {**about, "subreddit": "pics", "created_utc": created, **words, **fields}
        self.items[item["name"]] = item
        return item


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=(), **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        limits = {"x-ratelimit-remaining": 990, "x-ratelimit-used": 10, "x-ratelimit-reset": 1}
        self.send_response(status)
        for name, value in (limits | {"content-length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def listing(self, items, after=None):
        children = [{"kind": item["name"][:2], "data": item} for item in items]
        self.reply(200, {"kind": "Listing", "data": {"children": children, "after": after}})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        account = form.get("code") or form.get("refresh_token", "token-app").removeprefix("token-")
        if account in self.server.revoked:
            return self.reply(400, {"message": "Bad Request", "error": 400})
        lasting = {"refresh_token": f"token-{account}"} if "code" in form else {}
        return self.reply(
            200, {"access_token": account, "expires_in": 3600, "scope": "*", **lasting}
        )

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query, steps = dict(parse_qsl(address.query)), address.path.strip("/").split("/")
        account = self.headers.get("authorization", "").removeprefix("bearer ")
        server.requests.append((account, address.path))
        if not account:
            return self.picture(address.path)
        if server.busy:
            server.busy -= 1
            return self.reply(429, {}, **{"retry-after": 0})
        if steps == ["api", "v1", "me"]:
            suspended = account in server.suspended
            return self.reply(
                200, {"name": account, **({"is_suspended": True} if suspended else {"id": account})}
            )
        if steps == ["api", "info"]:
            return self.listing(
                server.items[n] for n in query["id"].split(",") if n not in server.hidden
            )
        kind = {"submitted": "t3", "comments": "t1"}[steps[2]]
        items = [
            i for i in server.items.values() if i["author"] == steps[1] and i["name"][:2] == kind
        ]
        items.sort(key=lambda item: (not item.get("pinned"), -item["created_utc"]))
        start = [None, *(item["name"] for item in items)].index(query.get("after"))
        page = items[start : start + 100]
        return self.listing(page, page[-1]["name"] if items[start + 100 :] else None)

    def picture(self, path):
        if path == "/moved.png":
            self.reply(302, b"", location=f"{self.server.url}/elsewhere.png")
        elif path == "/huge.png":
            self.reply(200, b"", **{"content-length": 2**30})
        elif path == "/slow.png":
            self.reply(200, b"", **{"content-length": 1000})
            with suppress(OSError):
                for _ in range(1000):
                    self.wfile.write(b".")
                    time.sleep(0.02)
        else:
            self.reply(200 if path in self.server.media else 404, self.server.media.get(path, b""))
