import pytest
from study import day, outcomes, post, write_lines

from firstlight.core.errors import FirstlightError


def test_the_drop_folder_gives_each_file_once_for_each_content(study):
    study.enrol()
    first = post()
    path = write_lines(study.settings.home / "drop" / "march" / "posts.jsonl", [first])
    write_lines(path.with_name(".hidden.jsonl"), [post()])
    assert outcomes(study.run()) == {("scored", ""): 1}
    assert outcomes(study.run()) == {}

    write_lines(path, [first, post()])
    assert outcomes(study.run()) == {("scored", ""): 1, ("duplicate", ""): 1}
    assert path.exists()


def test_an_unfit_file_is_reported_every_night_and_stops_no_other(study):
    study.enrol()
    drop = study.settings.home / "drop"
    write_lines(drop / "a.csv", ["who,what"])
    write_lines(drop / "b.xlsx", ["PK"])
    write_lines(drop / "c.jsonl", [post()])
    assert outcomes(study.run()) == {("scored", ""): 1}
    assert [problem.cause.split(":")[0] for problem in study.run().problems] == ["a.csv", "b.xlsx"]


def test_a_drop_folder_that_is_not_there_is_an_error(study):
    with pytest.raises(FirstlightError, match="FIRSTLIGHT_DROP_FOLDER"):
        study.using(drop_folder=study.folder / "unmounted").run()


def test_a_linked_folder_an_odd_name_and_an_odd_offset_stop_nothing(study):
    study.enrol()
    far_east = post(created_at=f"{day(3)}T10:00+18:00")
    write_lines(study.folder / "share" / "caf\udce9.jsonl", [far_east, "{"])
    (study.settings.home / "drop").mkdir()
    (study.settings.home / "drop" / "school").symlink_to(study.folder / "share")
    assert outcomes(study.run()) == {("scored", ""): 1, ("failed", "bad row"): 1}


def test_a_night_frees_the_inbox_and_updates_the_planners_figures(study):
    study.enrol()
    study.ingest(post(), post())
    study.run()
    assert study.owner("select reltuples from pg_class where relname = 'scores'") == [(8,)]
    assert study.owner("select pg_relation_size('inbox')") == [(0,)]
