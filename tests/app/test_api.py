import base64
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from study import GRAVE, LOW, person, picture, post, write_lines
from web import Site

from firstlight.core.posts import CONDITIONS
from firstlight.jobs.validation import score_file


def test_predict_gives_what_score_gives_and_stores_nothing(site):
    program = site.visitor("api")
    answer = program.post("/predict", json={"text": LOW}).json()
    [line] = score_file(
        site.settings, write_lines(site.study.folder / "a.jsonl", [{"id": 1, "text": LOW}])
    )
    assert answer["scores"].keys() == set(CONDITIONS)
    assert (
        answer["scores"]["depression"]["probability"]
        == line.fields["scores"]["depression"]["probability"]
    )
    assert program.post("/predict", json={"text": "..."}).json()["scores"] is None
    assert site.study.account() == {}
    refused = program.post("/predict", json={"txet": GRAVE})
    assert (refused.status_code, GRAVE in refused.text) == (422, False)
    assert program.get("/openapi.json").json()["paths"].keys() == {"/predict", "/posts", "/health"}


def test_predict_gives_each_familys_answer(study):
    rows = [{"text": f"{LOW if n % 2 else 'A fine day'} {n}", "gloom": n % 2} for n in range(60)]
    model = study.folder / "model"
    families = ("--label", "gloom", "--family", "svm", "--family", "logistic")
    trained = study.command(
        "train", "file", write_lines(study.folder / "t.jsonl", rows), "--out", model, *families
    )
    assert trained.returncode == 0, trained.stderr
    with Site(study.using(own_model=model)) as site:
        answer = site.visitor("api").post("/predict", json={"text": LOW}).json()
    assert answer["scores"].keys() == {*CONDITIONS, "gloom"}
    assert {name: each["gloom"]["flagged"] for name, each in answer["families"].items()} == {
        "svm": True,
        "logistic": True,
    }


def test_posts_go_through_the_gate_and_a_bad_one_costs_only_itself(site):
    site.study.enrol()
    program, good = site.visitor("api"), post(media=[base64.b64encode(picture()).decode()])
    answer = program.post("/posts", json=[good, post("nobody"), post(created_at="soon")]).json()
    assert {c["state"]: c["posts"] for c in answer["counts"]} == {
        "waiting": 1,
        "refused": 1,
        "failed": 1,
    }
    assert answer["problems"][0]["place"] == "post 3"
    assert program.post("/posts", json=good).json()["counts"][0]["state"] == "duplicate"
    assert site.study.waiting() == [(good["text"], 1)]


def test_health_follows_the_database(site):
    assert site.visitor().get("/health").json() == {"status": "ok"}
    site.study.owner("insert into migrations values ('9999_later')")
    assert site.visitor().get("/health").status_code == 503


def test_under_the_gpu_profile_a_check_in_loads_no_gpu_model_and_only_risk_cannot_wait(
    study, monkeypatch, webhook
):
    monkeypatch.setitem(sys.modules, "firstlight.models.loading", None)
    study.enrol(person(scopes="text review"))
    worried = "I am so anxious, I keep having panic attacks."
    with Site(study.using(profile="gpu", on_call_urls=webhook.url)) as site:
        ana, twice = site.visitor("participant", "ana"), f"/me/check-ins/{uuid4()}"
        assert "Worry" in ana.submit(f"/me/check-ins/{uuid4()}", text=worried).text
        assert all("someone now" in ana.submit(twice, text=GRAVE).text for _ in range(2))
        for _ in range(600):
            time.sleep(0.05 * (not webhook.messages))
    assert (study.waiting(), len(webhook.messages)) == ([(worried, 0)], 1)


def test_twenty_clients_at_once_get_no_error(site):
    names = [f"p{n}" for n in range(20)]
    site.study.enrol(*(person(name, scopes="text review") for name in names))
    program, reviewer = site.visitor("api"), site.visitor("reviewer")

    def use(name):
        visitor = site.visitor("participant", name)
        answers = [
            visitor.submit(f"/me/check-ins/{uuid4()}", text=GRAVE),
            visitor.get("/me"),
            program.post("/predict", json={"text": LOW}),
            program.post("/posts", json=post(name)),
            reviewer.get("/cases"),
            visitor.submit("/choices", scope=["text", "review"]),
        ]
        assert "Very hard thoughts" in answers[0].text
        return {answer.status_code for answer in answers}

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(use, names)) == [{200}] * 20
    assert site.study.account() == {("scored", ""): 20, ("waiting", ""): 20}
    assert site.study.run().cases.urgent == 20
    assert site.study.visible_posts() == 40
