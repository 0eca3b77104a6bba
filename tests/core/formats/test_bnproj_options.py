"""Format 2: its options, and the migration of earlier formats."""

import dataclasses
import json
from typing import get_args

import pytest

import bnstudio as bn
from bnstudio.core.analysis.options import DiagnosisOptions, SensitivityOptions
from bnstudio.core.exploration.projections import EXPLORATION_METHODS
from bnstudio.core.formats import bnproj, bnproj_migrations, bnproj_schema
from bnstudio.core.inference.settings import EngineOptions, InferenceSettings
from bnstudio.core.learning.options import ExploreMethod, RatingsMethod
from bnstudio.core.model.edits import structure
from bnstudio.core.ratings.options import RECOMMENDER_TITLES


@pytest.fixture
def configured_project(asia):
    learning_config = (
        asia.learning_config.with_options("validate", target="Smoker", folds=7, refit=True)
        .with_options("predict", target="Smoker")
        .with_options("explore", method="ica", columns=["a"], count=3, axes=[2, 0])
        .with_options("ratings", kind="answers", listing="people", user="u", item="i")
    )
    return (
        dataclasses.replace(asia, learning_config=learning_config)
        .with_engine(method="gibbs", samples=10, seed=2**63, burn_in=0, thinning=2, chains=3)
        .with_engine(damping=0.125, max_iterations=9, tolerance=1e-3)
        .with_sampling(count=5, missing=0.25, seed=1)
        .with_analysis(
            sensitivity=SensitivityOptions(mode="reach", spread=0.2, goal=0.7),
            diagnosis=DiagnosisOptions(for_target=True, per_cost=True),
        )
    )


def test_options_are_saved_in_format_2(configured_project, tmp_path):
    path = tmp_path / "a.bnproj"
    bn.save(configured_project, path)
    assert json.loads(path.read_bytes())["format"] == 2
    assert bn.load(path) == configured_project


def test_default_options_are_omitted(asia):
    document = json.loads(bnproj.serialise_project(asia))
    assert document.keys().isdisjoint({"engine", "sampling", "data", "blocks"})


def test_every_setting_but_memory_and_slices_is_an_engine_option():
    names = set(InferenceSettings.__struct_fields__)
    assert names - set(EngineOptions.__struct_fields__) == {"memory", "slices"}
    assert EngineOptions().to_settings() == InferenceSettings()


def test_every_method_can_be_saved():
    assert get_args(ExploreMethod) == tuple(EXPLORATION_METHODS)
    assert get_args(RatingsMethod) == tuple(RECOMMENDER_TITLES)


def test_targets_follow_a_renamed_node(configured_project):
    network = structure.rename_node(configured_project.network, "Smoker", "Smokes")
    learning_config = configured_project.with_network(network).learning_config
    assert learning_config.validate.target == "Smokes"
    assert learning_config.predict.target == "Smokes"


def test_foreign_formats_report_the_engine_as_a_loss(configured_project, tmp_path):
    assert "BIF cannot hold the settings of the engine." in bn.save(
        configured_project, tmp_path / "a.bif"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"engine": {"method": "guess"}}, "no method 'guess'"),
        ({"engine": {"samples": 0}}, "engine.samples"),
        ({"engine": {"memory": 1}}, "unknown field `memory`"),
        ({"engine": {"\udce9": 1}}, "not a valid bnstudio project"),
        ({"format": 3, "future": 1}, "format 3, .* formats 1 to 2. Update bnstudio"),
        ({"format": 0}, "format 0, .* damaged"),
        ({"format": 1, "data": 5}, r"Expected `object`, got `int` - at `\$.data`"),
    ],
)
def test_invalid_documents_are_rejected(tmp_path, changes, message):
    path = tmp_path / "bad.bnproj"
    path.write_text(json.dumps({"format": 2, "nodes": []} | changes))
    with pytest.raises(bn.FileError, match=rf"bad\.bnproj.*{message}"):
        bn.load(path)


def test_every_earlier_format_has_a_migration():
    assert list(bnproj_migrations.MIGRATIONS) == list(range(1, bnproj_schema.FORMAT_VERSION))


@pytest.mark.parametrize(("version", "key"), [(1, "title"), (2, "name")])
def test_migration_step_runs_before_validation_on_earlier_formats_only(monkeypatch, version, key):
    def rename_title(document, path):
        document["name"] = document.pop("title")

    monkeypatch.setitem(bnproj_migrations.MIGRATIONS, 1, (rename_title,))
    text = json.dumps({"format": version, "nodes": [], key: "Weather"})
    assert bnproj.parse_project(text).network.name == "Weather"
