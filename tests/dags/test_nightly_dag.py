import shutil

from study import person, picture, post, write_lines

from firstlight.training.corpus import read_rows


def night(airflow, study):
    return airflow(study, "dags", "test", "firstlight_nightly")


def test_the_dag_scores_what_it_can_and_fails_for_what_was_set_aside(airflow, kafka_study):
    study = kafka_study
    study.enrol()
    drop = study.settings.home / "drop"
    write_lines(drop / "posts.jsonl", [post(text="a MARKER", media=["a.png"]), post(), "MARKER"])
    (drop / "a.png").write_bytes(picture("MARKER"))

    result = night(airflow, study)
    output = result.stdout + result.stderr
    assert result.returncode != 0
    assert "1 set aside, the rest done" in output
    assert study.account() == {("scored", ""): 2, ("failed", "bad row"): 1}
    assert study.owner("select sum(landed) from kafka_offsets") == [(2,)]
    assert "MARKER" not in output
    assert b"MARKER" not in (airflow.home / "airflow.db").read_bytes()

    assert night(airflow, study).returncode == 0
    assert study.owner("select count(*) from scores") == [(20,)]


def test_a_night_of_real_posts_and_images(airflow, kafka_study, public_data):
    study = kafka_study
    people = [f"p{number}" for number in range(20)]
    study.enrol(*map(person, people))
    files = sorted((public_data / "images").rglob("*.*")) + sorted(public_data.glob("memes/*.png"))
    no_pixels = (".txt", ".rst", "ultrahdr.jpg")
    images = [path for path in files if not path.name.endswith(no_pixels)][:50]
    rows = [
        post(people[number % 20], row["text"])
        for number, row in enumerate(read_rows(public_data, "dreaddit", "test"))
    ]
    drop = study.settings.home / "drop"
    drop.mkdir()
    for number, image in enumerate(images):
        rows[number * 14]["media"] = [shutil.copyfile(image, drop / f"{number}{image.suffix}").name]
    write_lines(drop / "posts.jsonl", rows)

    result = night(airflow, study)
    assert result.returncode == 0, result.stdout[-3000:]
    assert study.account() == {("scored", ""): 715}
    assert study.analyst("select count(*) from analytics.post_scores") == [(715 * 5,)]
    assert study.owner("select sum(landed) from kafka_offsets") == [(715,)]
    assert study.owner(
        "select count(distinct revision) from scores where 'images' = any (scopes)"
    ) == [(50,)]

    assert night(airflow, study).returncode == 0
    assert study.account() == {("scored", ""): 715}
    assert study.owner("select count(*) from scores") == [(715 * 10,)]
