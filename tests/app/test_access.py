import json
import re
from uuid import uuid4

import exports
import pytest
from fastapi.routing import APIRoute
from study import GRAVE, person, post
from web import PASSWORD

from firstlight.app import api, coordinator, donating, participant, reviewer, signing
from firstlight.app.main import serve
from firstlight.core.errors import FirstlightError
from firstlight.jobs import previews, reddit, users
from firstlight.jobs.personal_data import export

PEOPLE = {"participant", "guardian", "reviewer", "coordinator"}
# By how a path begins. None: open to all.
ALLOWED = {
    "/me": {"participant"},
    "/choices": {"participant", "guardian"},
    "/cases": {"reviewer"},
    "/people": {"coordinator"},
    "/predict": {"api"},
    "/posts": {"api"},
    "/health": None,
    "/join": None,
    "/sign-in": None,
    "/": PEOPLE,
}


def routes():
    for module in (api, signing, participant, donating, reviewer, coordinator):
        for route in module.router.routes:
            assert isinstance(route, APIRoute)
            path = route.path.format(case=1, post_id=uuid4(), invitation="x")
            yield *route.methods, path, next(v for k, v in ALLOWED.items() if path.startswith(k))


@pytest.fixture
def site(site):
    site.study.enrol(person(scopes="text review", name="Ana Quill"), person("ben"))
    site.study.ingest(post(text=GRAVE))
    site.study.run()
    return site


def test_every_route_refuses_every_wrong_role(site):
    tried = 0
    for role in (None, "api", *PEOPLE):
        visitor = site.visitor(role, "ana" if role in ("participant", "guardian") else role)
        for method, path, allowed in routes():
            if allowed and role not in allowed:
                body = (
                    {"json": {}} if "api" in allowed else {"data": {"form": visitor.form_token()}}
                )
                answer = visitor.request(method, path, follow_redirects=False, **body)
                expected = 401 if "api" in allowed else 403 if role in PEOPLE else 303
                assert answer.status_code == expected, (role, path)
                tried += 1
    assert tried > 100
    assert site.study.owner("select from audit_log where action in ('read', 'export')") == []


def test_no_route_shows_or_changes_another_participant(site, reddit_server, tmp_path):
    previews.stage(site.settings, "ana", exports.zipped(tmp_path / "r.zip", exports.reddit()))
    state = re.search(r"state=([\w-]+)", reddit.invite(site.settings, "ana"))[1]
    before, ben = export(site.settings, "ana"), site.visitor("participant", "ben")
    hers = {"participant_id": "ana", "leave": ["1", "2"], "state": state, "code": "mossy"}
    fields = {
        "text": "Hello there.",
        "scope": "text",
        "then": "donate",
        "password": "wrong",
        **hers,
    }
    for method, path, _ in sorted(routes(), key=lambda route: route[1] == "/sign-out"):
        answer = ben.get(path, params=hers) if method == "GET" else ben.submit(path, **fields)
        assert answer.status_code < 500
        assert not any(word in answer.text for word in ("Quill", "kill myself", "kept comment"))
    after = export(site.settings, "ana")
    assert [name for name in before if before[name] != after[name] and name != "exported_at"] == [
        "audit_log"
    ]


def test_a_guardian_sees_no_post_or_score(site):
    guardian = site.visitor("guardian", "ana")
    pages = [guardian.get(path).text for method, path, _ in routes() if method == "GET"]
    assert not any(re.search("kill myself|hard thoughts|<svg|someone now", page) for page in pages)


def test_no_form_is_taken_without_its_own_token(site):
    other = site.visitor().form_token()
    for role in PEOPLE:
        visitor = site.visitor(role, "ana" if role in ("participant", "guardian") else role)
        for method, path, allowed in routes():
            if method == "POST" and role in (allowed or PEOPLE):
                for data in ({}, {"form": other}):
                    assert "out of date" in visitor.post(path, data=data).text, path


def test_an_invitation_works_once_and_a_weak_password_does_not_use_it_up(site):
    link = site.invitation("participant", "ana")
    assert "10 characters" in site.visitor().submit(link, name="an", password="short").text
    site.visitor().join(link, "an")
    assert site.visitor().submit(link, name="thief", password=PASSWORD).status_code == 404
    with pytest.raises(FirstlightError, match="has joined"):
        site.invitation("participant", "ana")
    assert [each.participant_id for each in users.invite(site.settings)] == ["ben"]


def test_guessing_is_cut_off_for_that_name_alone(site):
    site.visitor("reviewer", "rae"), site.visitor("reviewer", "sam")
    guesser = site.visitor()
    tries = [guesser.submit("/sign-in", name=" RAE", password="guess") for _ in range(5)]
    assert {answer.status_code for answer in tries} == {401}
    assert guesser.submit("/sign-in", name="rae", password=PASSWORD).status_code == 429
    assert guesser.submit("/sign-in", name="sam", password=PASSWORD).url.path == "/cases"


def test_signing_out_a_reset_and_a_revocation_each_end_a_copied_cookie(site):
    ends = {
        "rae": lambda visitor: visitor.submit("/sign-out"),
        "sam": lambda visitor: users.reset_staff(site.settings, "sam"),
        "tam": lambda visitor: users.revoke_staff(site.settings, "tam"),
        "uma": lambda v: v.submit("/account/password", password=PASSWORD, new=PASSWORD * 2),
    }
    for name, end in ends.items():
        visitor, copy = site.visitor("reviewer", name), site.visitor()
        copy.cookies.update(visitor.cookies)
        assert copy.get("/cases").url.path == "/cases"
        end(visitor)
        assert copy.get("/cases").url.path == "/sign-in"
    program = site.visitor("api")
    users.revoke_staff(site.settings, "api")
    assert program.post("/predict", json={"text": "Hi."}).status_code == 401


def test_a_body_past_its_limit_is_refused_whether_or_not_it_says_its_size(site):
    visitor, kind = site.visitor(), {"content-type": "application/x-www-form-urlencoded"}
    answer = visitor.post("/sign-in", content=bytes(2**21 + 1))
    assert (answer.status_code, answer.text) == (413, "That is larger than the limit of 2 MB.")
    chunks = (b"a=" + b"x" * 2**20 + b"&" for _ in range(3))
    assert visitor.post("/sign-in", content=chunks, headers=kind).status_code == 413


def test_a_crash_logs_nothing_of_the_post(site, caplog, monkeypatch):
    def crash(models, text, images):
        raise ValueError(text)

    monkeypatch.setattr("firstlight.jobs.answering.predict", crash)
    answer = site.visitor("api").post("/predict", json={"text": GRAVE})
    assert answer.status_code == 500
    assert "ValueError" in caplog.text
    assert GRAVE not in caplog.text + json.dumps(answer.text)


def test_it_will_not_serve_plain_http_beyond_loopback(study):
    with pytest.raises(FirstlightError, match="needs TLS"):
        serve(study.settings, "app.invalid", 8000)
