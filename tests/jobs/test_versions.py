import json
import shutil
from pathlib import Path

import pytest
from study import person, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.jobs import nightly, versions
from firstlight.jobs.validation import score_file
from firstlight.models.folder import SHIPPED


@pytest.fixture
def eager(tmp_path):
    """The shipped screener, with thresholds that flag every post."""
    folder = shutil.copytree(SHIPPED / "screener", tmp_path / "eager")
    spec = json.loads((folder / "model.json").read_text())
    heads = [head | {"threshold": 0} for head in spec["heads"]]
    (folder / "model.json").write_text(json.dumps(spec | {"heads": heads}))
    return str(folder)


@pytest.fixture
def study(study):
    study.enrol(person(), person("ben"))
    study.ingest(post(), post(), post("ben"))
    nightly.run_nightly(study.settings)
    return study


def visible(study):
    sql = "select model_version, count(*) from post_scores where condition = 'stress' group by 1"
    return dict(study.analyst(sql))


def roles(study):
    return {each.role: each.id for each in versions.list_versions(study.settings)}


def test_a_shadow_scores_each_night_unseen_by_analysts(study, eager):
    change = versions.shadow(study.settings, eager)
    stress = next(each for each in change.agreement if each.target == "stress")
    assert (stress.posts, stress.flagged_now, stress.flagged_by_candidate) == (3, 0, 3)

    study.ingest(post())
    nightly.run_nightly(study.settings)
    assert visible(study) == {study.pipeline.version: 4}
    assert roles(study) == {"current": study.pipeline.version, "shadow": change.version}
    sql = f"select count(distinct revision) from scores where model_version = '{change.version}'"
    assert study.owner(sql) == [(4,)]


def test_a_promotion_rescores_and_a_rollback_undoes_it(study, eager):
    new = versions.promote(study.settings, eager).version
    study.ingest(post())
    nightly.run_nightly(study.settings)
    assert visible(study) == {new: 4}
    assert study.analyst("select bool_and(flagged) from post_scores") == [(True,)]

    versions.roll_back(study.settings)
    assert visible(study) == {study.pipeline.version: 4}
    assert study.account() == {("scored", ""): 4}
    with pytest.raises(FirstlightError, match="no earlier version"):
        versions.roll_back(study.settings)


def test_a_promotion_says_first_what_cannot_be_rescored_and_can_be_declined(study, eager):
    study.owner("delete from prepared_posts where revision = 1")
    study.withdraw("ben")
    asked = study.command("model", "promote", eager)  # nobody answers
    assert "will re-score 1 stored" in asked.stdout
    assert "1 posts can no longer be re-scored" in asked.stdout
    assert visible(study) == {study.pipeline.version: 2}
    assert "promoted" not in roles(study)

    new = versions.promote(study.settings, eager).version
    assert visible(study) == {study.pipeline.version: 1, new: 1}
    sql = f"select count(distinct revision) from scores where model_version = '{new}'"
    assert study.owner(sql) == [(1,)]


def test_a_promoted_model_that_has_gone_stops_scoring_and_loses_nothing(study, eager):
    versions.promote(study.settings, eager)
    shutil.rmtree(eager)
    study.ingest(post())
    with pytest.raises(FirstlightError, match="can no longer be built"):
        nightly.run_nightly(study.settings)
    assert study.account()["waiting", ""] == 1

    versions.roll_back(study.settings)
    nightly.run_nightly(study.settings)
    assert visible(study) == {study.pipeline.version: 4}


def test_a_shadow_that_has_gone_is_reported_and_stops_nothing(study, eager):
    versions.shadow(study.settings, eager)
    shutil.rmtree(eager)
    study.ingest(post())
    assert nightly.run_nightly(study.settings).problems[0].place == "the shadow version"
    assert visible(study) == {study.pipeline.version: 4}


def test_a_promoted_version_whose_files_have_changed_is_promoted_again_by_its_id(study, eager):
    old = versions.promote(study.settings, eager).version
    spec = Path(eager) / "model.json"
    spec.write_text(spec.read_text().replace('"threshold": 0,', '"threshold": 1,'))
    with pytest.raises(FirstlightError, match=f"model promote {old}"):
        nightly.run_nightly(study.settings)
    new = versions.promote(study.settings, old).version
    [line] = score_file(
        study.settings, write_lines(study.folder / "a.jsonl", [{"id": 1, "text": "Hi"}])
    )
    assert visible(study) == {line.fields["model"]: 3} == {new: 3}
