import re
import tomllib

import pytest
import yaml
from config_reference import reference

from patchforest import InputError
from patchforest.config import check, resolve, schema
from patchforest.paths import PACKAGE
from patchforest.plan.code import sources
from support import ROOT


def test_values_are_coerced_as_the_command_line_gives_them():
    got = check(
        {
            "seeds": ["0", "1"],
            "colour": "false",
            "name": 2024,
            "method": "kc, ERC",
            "labels": "a,b.csv",
        }
    )
    assert [got[key] for key in ("seeds", "colour", "name", "method", "labels")] == [
        [0, 1], False, "2024", ["kc", "erc"], ["a,b.csv"]
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"n_topic": 3}, "'n_topic'. Did you mean 'n_topics'"),
        ({"iterations": -1}, "'iterations'"),
        ({"n_trees": 2.5}, "'n_trees'"),
        ({"n_trees": True}, "'n_trees'"),
        ({"penalty": "nan"}, "'penalty'"),
        ({"colour": "maybe"}, "'colour'"),
        ({"method": "best"}, "'method'"),
        ({"seeds": []}, "'seeds'"),
        ({"bin_sizes": [2, 4], "steps": [1, 2, 3]}, "one step for each"),
        ({"max_edge": 4000, "steps": 1}, "limit of 2,000,000 patches"),
        ({"n_components": 256, "block_size": 10000}, "limit of 8 GB"),
        ({"method": "kspm", "descriptor": "dinov2"}, "refuses descriptor=dinov2"),
        ({"method": "linear_probe"}, "needs descriptor=dinov2"),
    ],
)
def test_a_bad_config_is_refused_by_name(config, message):
    with pytest.raises(InputError, match=message):
        checked = check(config)
        resolve(checked["method"][0], checked)


def test_the_users_keys_beat_the_descriptors_which_beat_the_methods():
    assert resolve("paper", check({}))["max_edge"] == 300
    assert resolve("paper", check({"descriptor": "dinov2"}))["max_edge"] == 224
    assert resolve("paper", check({"descriptor": "dinov2", "max_edge": 99}))["max_edge"] == 99


def test_presets_obey_the_schema_and_no_default_overrides_them():
    shipped = yaml.safe_load((ROOT / "config.yaml").read_text())
    for method in schema()["method"]["items"]["enum"]:
        settings = resolve(method, check({"descriptor": "dinov2" if "probe" in method else "sift"}))
        assert check(settings) | {"method": method} == check({}) | settings
        assert settings.keys() & check(shipped).keys() == {"method", "descriptor"}


def test_the_conda_environments_have_the_versions_of_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    submit_host_only = re.compile("snakemake|jsonschema|scikit-image")
    needed = {name for name in project["dependencies"] if not submit_host_only.match(name)}
    on_pypi = {
        "matplotlib-base": "matplotlib",
        "py-opencv": "opencv-python-headless",
        "pytorch": "torch",
    }
    for name, extra in (
        ("patchforest", []),
        ("dinov2", project["optional-dependencies"]["dinov2"]),
    ):
        _, *listed = yaml.safe_load((ROOT / "envs" / f"{name}.yaml").read_text())["dependencies"]
        renamed = {re.sub(r"^[\w-]+", lambda m: on_pypi.get(m[0], m[0]), item) for item in listed}
        assert renamed == needed | set(extra)


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        reached = {source.relative_to(PACKAGE).parts[0] for source in sources(module)}
        forbidden = {
            "plan": {"stages", "compiled.py"},
            "stages": {"plan", "config.py"},
            "job": {"compiled.py"},
            "report": {"plan", "stages", "compiled.py"},
        }.get(module.split(".")[0], {"plan", "stages", "report"})
        assert not reached & forbidden, module
        assert not re.search(r"^\s*(from|import) snakemake", path.read_text(), re.MULTILINE), module


def test_the_config_reference_is_the_schemas():
    assert (ROOT / "docs/config.md").read_text(encoding="utf-8") == reference()
