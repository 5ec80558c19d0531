from study import day, outcomes, post, write_lines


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
    assert study.owner("select reltuples from pg_class where relname = 'scores'") == [(20,)]
    assert study.owner("select pg_relation_size('inbox')") == [(0,)]
