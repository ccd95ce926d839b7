"""prap-gaze report, analyze's table, and recorded lines over their video."""

import contextlib
import csv
import json
import math
import os
import pty
import re
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image as Picture
from rig import BIN, ROOT, camera_info, video_frames
from scenes import encoded
from test_bags import record

CLIP, TARGETS = ROOT / "demo/clip.mp4", ROOT / "demo/targets.yaml"
FORMULA, MARKUP, TABLE = "=1+1", "<b>", 'a, "b" & <i>'
PLACES = {
    "robot": [0, 0, 0],
    FORMULA: [-0.25, 0.3, 0.5],
    MARKUP: [0.25, 0.3, 0.5],
    "up": [0, -2, 0],
}
# Up to which frame, of 20 a second, Ann does what.
ANN = {20: "up", 80: "robot", 84: "blink", 100: "robot", 140: FORMULA, 180: MARKUP, 201: "hidden"}
ENDS = {
    "robot_look_ended": "robot_look",
    "object_look_ended": "object_look",
    "disengaged": "engagement",
}


def face(name, origin, doing):
    seen = {"id": name, "origin": origin, "eyes_closed": doing == "blink"}
    if doing not in PLACES:
        return seen
    return seen | {"direction": np.subtract(PLACES[doing], origin).tolist(), "sigma_deg": 3}


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, strict=True))


def annotations(path):
    """Start, end and value, by tier."""
    root = ElementTree.parse(path).getroot()
    times = {
        slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")
    }
    return {
        tier.get("TIER_ID"): [
            (times[one.get("TIME_SLOT_REF1")], times[one.get("TIME_SLOT_REF2")], one[0].text)
            for one in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        for tier in root.iter("TIER")
    }


def linked_video(path):
    media = ElementTree.parse(path).find("HEADER/MEDIA_DESCRIPTOR")
    relative = (path.parent / unquote(media.get("RELATIVE_MEDIA_URL"))).resolve()
    assert unquote(media.get("MEDIA_URL")) == f"file://{relative}"
    return relative


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed((folder / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def study(cli, tmp_path_factory):
    """Ann, Bo who comes late and stares, and a poster. Returns the folder and analyze's call."""
    folder = tmp_path_factory.mktemp("study")
    targets = [
        {"name": name, "position": PLACES[name], "radius": 0.04} for name in (FORMULA, MARKUP)
    ]
    table = {"name": TABLE, "position": [0, 0.35, 0.5], "size": [1, 0.02, 0.6], "surface": True}
    (folder / "targets.yaml").write_text(yaml.dump({"targets": [*targets, table]}))

    def faces(frame):
        ann = face("ann", [0, 0, 1], next(ANN[end] for end in ANN if frame < end))
        poster = face("poster", [-1, 0, 2], "robot") | {"is_picture": True}
        return [ann, poster, *[face("bo", [0.8, 0, 1.2], "robot")] * (frame >= 100)]

    lines = [{"time": 1000 + frame / 20, "faces": faces(frame)} for frame in range(201)]
    given = [write_lines(folder / "trial.jsonl", lines), "--targets", folder / "targets.yaml"]
    cli("report", *given, "--output", folder / "report")
    return folder / "report", given


@pytest.fixture(scope="module")
def filmed(cli, tmp_path_factory):
    """Two seconds of the demo's clip, beside their lines and their annotated copy."""
    folder = tmp_path_factory.mktemp("filmed")
    cut = ["ffmpeg", "-v", "error", "-ss", "2", "-t", "2", "-i", CLIP, folder / "my clip.mp4"]
    subprocess.run(cut, check=True)
    outputs = ["--output", folder / "lines.jsonl", "--render", folder / "drawn.mp4"]
    cli("analyze", folder / "my clip.mp4", "--fov", 65, "--targets", TARGETS, *outputs)
    return folder


def test_frames_have_a_row_for_each_face_with_its_angles(cli, study, tmp_path):
    folder, given = study
    table = rows(folder / "frames.csv")
    assert len(table) == 2 * 201 + 101
    row = {(int(row["frame"]), row["face"]): row for row in table}

    def angles(*key):
        return [float(row[key][name]) for name in ("pitch_deg", "yaw_deg")]

    assert angles(150, "bo") == pytest.approx([0, 0], abs=0.01)
    down_and_left = [-math.atan2(0.3, math.hypot(0.25, 0.5)), math.atan2(0.25, 0.5)]
    assert angles(130, "ann") == pytest.approx(np.degrees(down_and_left), abs=0.5)
    assert (row[130, "ann"]["target"], row[130, "ann"]["surface"]) == (f"'{FORMULA}", TABLE)
    assert (row[190, "ann"]["pitch_deg"], row[190, "ann"]["eyes"]) == ("", "hidden")
    assert (row[60, "ann"]["engaged"], row[60, "ann"]["is_picture"]) == ("TRUE", "FALSE")
    cli("analyze", *given, "--output", tmp_path / "table.CSV")
    assert (tmp_path / "table.CSV").read_bytes() == (folder / "frames.csv").read_bytes()


def test_looks_agree_with_the_events_and_have_their_true_times(cli, study):
    folder, given = study
    table = rows(folder / "looks.csv")
    events = [event for line in cli("analyze", *given).lines for event in line["events"]]
    assert sorted(
        (row["face"], row["kind"], row["target"].lstrip("'"), float(row["duration"]))
        for row in table
        if row["kind"] in ENDS.values()
    ) == sorted(
        (event["face"], ENDS[event["kind"]], event["target"] or "", round(event["duration"], 6))
        for event in events
        if event["kind"] in ENDS
    )

    def spans(kind):
        own = [row for row in table if (row["face"], row["kind"]) == ("ann", kind)]
        return [float(row[end]) - 1000 for row in own for end in ("start", "end")]

    assert spans("robot_look") == pytest.approx([1, 5], abs=0.16)
    assert spans("object_look") == pytest.approx([5, 7, 7, 9], abs=0.16)
    assert spans("blink") == pytest.approx([4, 4.15], abs=0.06)
    assert spans("fixation") == pytest.approx([0, 1, 1, 5, 5, 7, 7, 9], abs=0.26)
    assert spans("engagement")[0] == pytest.approx(1, abs=0.16)
    picks = [event["time"] for event in events if event["kind"] == "object_picked"]
    assert len(picks) == 2
    assert [float(row["picked_at"]) for row in table if row["picked_at"]] == pytest.approx(picks)


def test_people_have_their_shares_and_a_poster_is_nobody(study):
    ann, bo = rows(study[0] / "people.csv")
    expected = {
        "time_in_view": 10,
        "robot_share": 0.4,
        f"share_on_{FORMULA}": 0.2,
        f"share_on_{TABLE}": 0.4,
        "share_without_ray": 25 / 201,
        "blinks": 1,
    }
    assert {name: float(ann[name]) for name in expected} == pytest.approx(expected, abs=0.03)
    assert float(ann["time_to_first_look"]) == pytest.approx(1, abs=0.16)
    assert float(ann[f"time_to_look_at_{MARKUP}"]) == pytest.approx(7, abs=0.16)
    columns = ["face", "time_in_view", "robot_share", f"time_to_look_at_{MARKUP}"]
    assert [bo[name] for name in columns] == ["bo", "5", "1", ""]


def test_elan_has_a_tier_for_each_person(study):
    tiers = annotations(study[0] / "trial.eaf")
    assert [value for *_, value in tiers["ann"]] == ["robot", FORMULA, MARKUP]
    assert tiers["bo"] == [(5000, 10000, "robot")] and "poster" not in tiers
    for tier in tiers.values():
        times = [time for start, end, _ in tier for time in (start, end)]
        assert times == sorted(times)


def test_looks_that_overlap_get_another_tier(cli, tmp_path):
    # A bag that is played in a loop.
    looped = [{"time": n % 20 / 10, "faces": [face("a", [0, 0, 1], "robot")]} for n in range(40)]
    cli("report", write_lines(tmp_path / "loop.jsonl", looped), "--output", tmp_path)
    tiers = annotations(tmp_path / "loop.eaf")
    assert tiers["a"] == tiers["a 2"] == [(0, 1900, "robot")]


def test_the_page_stands_alone_and_names_stay_text(study):
    page = Page(study[0])
    assert page.links == [] and not {"b", "i", "script", "img"} & set(page.tags)
    # A timeline for each person, and the table's heat map.
    assert page.tags.count("svg") == 3
    # In two tables, on Ann's timeline and on the heat map.
    assert page.texts.count(MARKUP) == page.texts.count(FORMULA) == 4


def test_each_recording_gets_an_elan_file_with_its_video(cli, filmed, poses, tmp_path):
    frame = {"/cam/image_raw": encoded(poses["robot"], "bgr8")}
    frame["/cam/camera_info"] = camera_info((640, 480), 65)
    record(bag := tmp_path / "bag.mcap", [frame] * 20)
    folder, drawn = tmp_path / "new/report", tmp_path / "drawn"
    cli("report", filmed / "lines.jsonl", bag, "--output", folder, "--render", drawn)
    assert linked_video(folder / "my clip.eaf") == (filmed / "my clip.mp4").resolve()
    assert linked_video(folder / "bag.eaf") == (drawn / "bag.mp4").resolve()
    [(start, end, value)] = next(iter(annotations(folder / "bag.eaf").values()))
    assert (start, end, value) == (0, pytest.approx(633, abs=2), "robot")
    assert "img" not in Page(folder).tags

    cli("report", *[filmed / "lines.jsonl"] * 2, "--output", folder, "--faces")
    assert annotations(folder / "my clip.eaf") == annotations(folder / "my clip-2.eaf")
    assert [link[:27] for link in Page(folder).links] == ["data:image/jpeg;base64,/9j/"] * 2
    assert (folder / "report.html").stat().st_mode & 0o077 == 0


def test_a_report_of_nobody_and_of_a_picture(cli, poses, tmp_path):
    poses["robot"].save(tmp_path / "still.png")
    empty = write_lines(tmp_path / "empty.jsonl", [{"time": 0, "faces": []}])
    result = cli(
        "report", empty, "gone.mp4", tmp_path / "still.png", "--output", tmp_path, status=1
    )
    assert "gone.mp4" in result.stderr and annotations(tmp_path / "empty.eaf") == {}
    assert [len(rows(tmp_path / f"{name}.csv")) for name in ("frames", "looks", "people")] == [
        1,
        0,
        0,
    ]
    assert (tmp_path / "looks.csv").read_text().startswith("source,face,kind,target,start,end,")


def test_a_full_disk_has_status_1(cli, study, tmp_path):
    (tmp_path / "frames.csv").symlink_to("/dev/full")
    said = cli("report", *study[1], "--output", tmp_path, status=1).stderr
    assert "frames.csv" in said and "No space" in said


@pytest.mark.parametrize("name", ["frames.csv", "people.csv", "trial.eaf", "report.html"])
def test_a_failed_write_has_status_1(cli, study, tmp_path, name):
    (tmp_path / name).mkdir()
    assert name in cli("report", *study[1], "--output", tmp_path, status=1).stderr


def test_recorded_lines_are_drawn_over_their_video(cli, filmed, tmp_path):
    def drawn(lines, *options):
        given = ["--fov", 65, "--targets", TARGETS, "--render", tmp_path / "again.mp4"]
        cli("analyze", lines, *given, *options)
        return video_frames(tmp_path / "again.mp4", (640, 480), 60)

    lines, first = filmed / "lines.jsonl", video_frames(filmed / "drawn.mp4", (640, 480), 60)
    assert drawn(lines) == first
    assert drawn(lines, "--set", "robot.max_distance=0.3")[30] != first[30]
    assert (
        "overwritten" in cli("analyze", lines, "--render", filmed / "my clip.mp4", status=2).stderr
    )

    (moved := tmp_path / "moved.jsonl").write_text(lines.read_text().replace("my clip", "gone"))
    assert "--video" in cli("analyze", moved, "--render", tmp_path / "no.mp4", status=1).stderr
    assert drawn(moved, "--video", filmed / "my clip.mp4") == first


def test_a_box_is_drawn_with_its_corners(cli, tmp_path):
    Picture.new("RGB", (640, 480)).save(tmp_path / "black.png")
    box = {"name": "box", "position": [0, 0, 1.1], "size": [0.5, 0.25, 0.2]}
    (targets := tmp_path / "box.yaml").write_text(yaml.dump({"targets": [box]}))
    given = ["--fov", 90, "--targets", targets, "--render", tmp_path / "drawn.png"]
    cli("analyze", tmp_path / "black.png", *given)
    drawn = np.asarray(Picture.open(tmp_path / "drawn.png").convert("L"))
    # The near side is 160 by 80 pixels.
    assert drawn[278:282, 241:399].max(axis=0).min() > 100 and not drawn[285:].any()


def test_a_terminal_shows_a_bar_with_the_time_left(filmed, poses, tmp_path):
    frame = {"/cam/image_raw": encoded(poses["robot"], "mono8")}
    record(bag := tmp_path / "bag.mcap", [frame] * 3)
    screen, terminal = pty.openpty()
    inputs = [filmed / "lines.jsonl", bag, *[CLIP] * 100]
    command = [BIN / "prap-gaze", "report", *inputs, "--output", tmp_path]
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, stderr=terminal, env=environment) as process:
        os.close(terminal)
        # Reading fails once the program has ended.
        with contextlib.suppress(OSError):
            while b" left" not in shown:
                shown += os.read(screen, 1024)
        process.terminate()
    os.close(screen)
    assert re.search(rb"\d+/27063 frames, \d+\w left", shown)
    assert process.returncode == 0 and "svg" in Page(tmp_path).tags


def test_a_report_destroys_nothing(cli, study, tmp_path):
    folder = shutil.copytree(study[0], tmp_path / "old")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    cli("report", "typo.mp4", "--output", folder, status=1)
    assert "a file" in cli("report", CLIP, "--output", folder / "looks.csv", status=2).stderr
    assert before == {file: file.read_bytes() for file in folder.iterdir()}
    targets = shutil.copy(TARGETS, folder / "people.csv")
    assert (
        "overwritten"
        in cli("report", CLIP, "--targets", targets, "--output", folder, status=2).stderr
    )
