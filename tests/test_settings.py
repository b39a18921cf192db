import json

import pytest
from support import ROOT

from l2r_planner.core.config import PRESETS, Config
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.presets import implied_preset
from l2r_planner.core.settings import describe, flatten, override, preset, read_settings
from l2r_planner.ros.options import GraphOptions, split_options


def read(tmp_path, text):
    (tmp_path / "settings.yaml").write_bytes(text.encode())
    return override(Config(), read_settings(tmp_path / "settings.yaml"))


def test_the_preset_has_the_papers_numbers():
    paper = {
        "view.size_px": 64,
        "unet.images": 600,
        "vae.latent_size": 2,
        "vae.epochs": 150,
        "vae.learning_rate": 0.001,
        "memory.grid_cells": 100,
        "memory.history_steps": 3,
        "memory.lookahead_steps": 10,
        "planner.radius_cells": 1,
        "planner.neighbours": 10,
        "planner.value_threshold": 0,
        "planner.max_steer": 1,
        "training.unsafe_episodes": 20,
        "training.steps": 40_000,
    }
    assert paper.items() <= flatten(preset("paper")).items()


def test_the_shipped_files_hold_the_defaults():
    for name, config in PRESETS.items():
        settings = read_settings(ROOT / f"config/{name}.yaml")
        assert implied_preset(settings) == name
        assert settings.items() <= flatten(config).items()
    assert split_options(read_settings(ROOT / "config/race.yaml")) == (GraphOptions(), {})


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "racing"),
        ({"training.steps": 5000, "memory.mirror": False}, "racing"),
        ({"planner.cruise_kph": 30}, "paper"),
        ({"planner.kind": "Paper", "racing.pace": 0.85}, "paper"),
    ],
)
def test_a_setting_of_one_planner_chooses_its_preset(settings, name):
    assert implied_preset(settings) == name


def test_the_manual_lists_every_setting_as_it_is():
    page = (ROOT / "docs/configuration.md").read_text()
    for name, value, meaning, allowed in describe(preset("racing")):
        row = next(line for line in page.splitlines() if line.startswith(f"| `{name}` |"))
        assert row.endswith(f"| {allowed} | {meaning} |")
        shown = (f"`{json.dumps(each)}`" for each in (value, flatten(Config())[name]))
        cells = zip(row.split("|")[2:4], shown, strict=True)
        assert all(cell.strip() in ("", text) for cell, text in cells) or name == "training.tracks"
    for name, value, meaning, allowed in describe(GraphOptions()):
        assert f"| `{name}` | `{json.dumps(value)}` | {allowed} | {meaning} |" in page


@pytest.mark.parametrize(
    "text",
    [
        "planner:\n  cruise_kph: 30\nvae:\n",
        "\N{BYTE ORDER MARK}# Slower\r\n\r\nPlanner:\r\n  Cruise_KPH: '30'\r\n",
        "planner.cruise_kph: 3e1\nplanner.actions: Discrete",
        "/**:\n  ros__parameters:\n    planner: {cruise_kph: 30.0}",
    ],
)
def test_settings_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == override(Config(), {"planner.cruise_kph": 30})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("planner: {cruise_kmh: 30}", "did you mean planner.cruise_kph"),
        ("cruise_kph: 30", "did you mean planner.cruise_kph"),
        ("planner: {cruise_kph: -1}", "planner.cruise_kph is -1"),
        ("planner: {cruise_kph: .nan}", "finite"),
        ("planner: {cruise_kph: yes}", "not a switch"),
        ("planner: {actions: fuzzy}", "'discrete' or 'continuous'"),
        ("planner: {neighbours: 3}\nplanner: {max_steer: 1}", "planner is given twice"),
        ("planner: {neighbours: 3}\nplanner.neighbours: 4", "planner.neighbours is given twice"),
        ("view: {top: 0.9}", "view.bottom must exceed view.top"),
        ("planner:\n\tneighbours: 3", "not valid YAML"),
        ("- 1", "sections"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        read(tmp_path, text)
