"""prap-gaze on the project's own files."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest
from PIL import Image as Picture
from rig import BIN, ROOT

CLIP, TARGETS = ROOT / "demo/clip.mp4", ROOT / "demo/targets.yaml"


def events(lines):
    return [(event["kind"], event["target"]) for line in lines for event in line["events"]]


@pytest.fixture(scope="module")
def recording(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "clip.jsonl"
    assert cli("analyze", CLIP, "--fov", 65, "--targets", TARGETS, "--output", path).stdout == ""
    return path, [json.loads(line) for line in path.read_text().splitlines()]


def test_a_video_gives_one_line_a_frame(recording):
    _, lines = recording
    assert [line["frame"] for line in lines] == list(range(270))
    assert {line["faces"][0]["id"] for line in lines} == {lines[0]["faces"][0]["id"]}
    assert lines[90]["time"] == pytest.approx(3.0)
    [face] = lines[90]["faces"]
    assert face["looking_at_robot"] and face["target"] is None and not face["eyes_closed"]
    assert face["origin"] == pytest.approx([0, -0.04, 0.75], abs=0.06)
    assert abs(sum(a * b for a, b in zip(face["head"], [0.5, 0.5, -0.5, 0.5], strict=True))) > 0.99
    assert ("object_picked", "blue_ball") in events(lines)


def test_a_recording_gives_the_same_events_or_follows_other_parameters(cli, recording, tmp_path):
    path, lines = recording
    assert cli("analyze", path, "--targets", TARGETS).lines == lines
    config = tmp_path / "near.yaml"
    config.write_text("/robot/gaze_node:\n  ros__parameters:\n    robot: {max_distance: 0.5}\n")
    presence = [("face_arrived", None), ("face_left", None)]
    assert events(cli("analyze", path, "--config", config).lines) == presence
    farther = cli("analyze", path, "--config", config, "--set", "robot.max_distance=2")
    assert ("robot_look_started", None) in events(farther.lines)


def test_the_last_line_ends_the_open_looks(cli, tmp_path):
    face = {"id": "a", "origin": [0, 0, 1], "direction": [0, 0, -1], "sigma_deg": 4}
    path = tmp_path / "least.jsonl"
    path.write_text("".join(json.dumps({"time": t / 10, "faces": [face]}) + "\n" for t in range(9)))
    ends = [kind for kind, _ in events(cli("analyze", path).lines[-1:])]
    assert ends == ["robot_look_ended", "disengaged", "face_left"]


def test_one_bad_file_is_named_and_the_others_are_processed(cli, poses, tmp_path):
    folder, drawn = tmp_path / "café photos", tmp_path / "drawn"
    folder.mkdir()
    poses["robot"].save(folder / "a.PNG")
    (folder / "b.jpg").write_text("not a picture")
    poses["blue_ball"].save(folder / "c.png")
    result = cli("analyze", folder, "gone.mp4", "--targets", TARGETS, "--render", drawn, status=1)
    assert "b.jpg" in result.stderr and "gone.mp4" in result.stderr
    states = [(x["faces"][0]["looking_at_robot"], x["faces"][0]["target"]) for x in result.lines]
    assert states == [(True, None), (False, "blue_ball")] and events(result.lines) == []
    assert Picture.open(drawn / "a.PNG").tobytes() != poses["robot"].tobytes()


def test_eyes_outside_the_picture_give_no_ray(cli, poses, tmp_path):
    for left in range(278, 322, 4):
        poses["robot"].crop((left, 0, 640, 480)).save(tmp_path / f"{left}.png")
    lines = cli("analyze", tmp_path, "--fov", 36).lines
    rays = [any(face["direction"] for face in line["faces"]) for line in lines]
    assert rays[0] and not any(rays[-4:])


@pytest.mark.parametrize(
    "options", [["--set", "robot.dwel=1"], ["--fov", "0"], ["--set", "device"], ["--nonsense"]]
)
def test_a_wrong_call_has_status_2(cli, options):
    assert cli("analyze", CLIP, *options, status=2).stdout == ""


@pytest.mark.parametrize("option", ["--output", "--render"])
def test_an_input_is_never_overwritten(cli, tmp_path, option):
    copy = shutil.copy(CLIP, tmp_path)
    assert "overwritten" in cli("analyze", copy, option, copy, status=2).stderr
    assert (tmp_path / "clip.mp4").read_bytes() == CLIP.read_bytes()


@pytest.mark.parametrize("option", ["--output", "--render"])
@pytest.mark.parametrize("parameter", ["targets_file", "model", "calibration_dir"])
def test_a_file_that_a_parameter_names_is_never_overwritten(cli, tmp_path, option, parameter):
    shutil.copy(TARGETS, file := tmp_path / "precious.yaml")
    value = tmp_path if parameter == "calibration_dir" else file
    result = cli("analyze", CLIP, "--set", f"{parameter}={value}", option, file, status=2)
    assert "overwritten" in result.stderr and file.read_bytes() == TARGETS.read_bytes()


@pytest.mark.parametrize(
    ("name", "status"),
    [("old.jsonl", 1), ("old.csv", 1), ("a.png", 2), ("a.MOV", 2), ("a.mcap", 2)],
)
def test_an_output_survives_a_mistyped_input_or_a_glob(cli, tmp_path, name, status):
    (file := tmp_path / name).write_text("precious")
    cli("analyze", "--output", file, "typo.mp4", status=status)
    assert file.read_text() == "precious"


def test_evaluate_measures_against_the_labels(cli, poses, tmp_path):
    poses["robot"].save(tmp_path / "a.png")
    rows = ["File, Split, Pitch deg, Yaw deg", "a.png,right,0,0", " ", "a.png,wrong,0,30"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))

    def error(split):
        options = ["--split", split, "--set", "distance.max=0.3", "--json"]
        return cli("evaluate", tmp_path, *options).lines[0]["mean_error_deg"]

    assert error("right") < 8 and 25 < error("wrong") < 35
    cli("evaluate", tmp_path, "--split", "wrong", "--output", tmp_path / "faces")
    assert json.loads((tmp_path / "faces").read_text())["true_yaw_deg"] == 30
    assert "no rows" in cli("evaluate", tmp_path, "--split", "other", status=1).stderr
    (tmp_path / "labels.csv").write_text("file,pitch,yaw\na.png,0,0")
    assert "pitch_deg" in cli("evaluate", tmp_path, status=1).stderr


def test_a_video_that_is_cut_short_keeps_its_lines_and_is_named(cli, tmp_path):
    path = tmp_path / "cut.mp4"
    subprocess.run(["ffmpeg", "-i", CLIP, "-c", "copy", "-movflags", "faststart", path], check=True)
    path.write_bytes(path.read_bytes()[:100_000])
    result = cli("analyze", path, status=1)
    assert "cut short" in result.stderr and 30 < len(result.lines) < 200


def test_calibrate_learns_from_spans_and_refuses_a_wrong_look(cli, recording, tmp_path):
    path, lines = recording
    given = ["--targets", TARGETS, "--set", f"calibration_dir={tmp_path}"]
    looks = ["--during", path, 2.5, 3.5, "lens", "--during", path, 5, 6.5, "blue_ball"]
    wrong = ["--during", path, 2.5, 3.5, "-0.5,0,0", "--during", path, 3.5, 4.5, "red_ball"]
    said = cli("calibrate", "me", *looks, *wrong, *given, status=1).stderr
    assert "2 of 4 looks" in said and "too far" in said and "did not rest" in said
    assert "exists" in cli("calibrate", "me", *looks, *given, status=1).stderr
    assert "cake" in cli("calibrate", "me", "--look", path, "cake", *given, status=2).stderr

    calibrated = cli("analyze", path, "--calibration", "me", *given).lines
    [before], [after] = lines[90]["faces"], calibrated[90]["faces"]
    assert after["calibrated"] and after["measured"] == before["measured"]
    assert after["sigma_deg"] < 0.85 * before["sigma_deg"]
    assert after["robot_probability"] > before["robot_probability"]


def test_many_pictures_keep_their_order(cli, poses, tmp_path):
    for name, pose in poses.items():
        pose.save(tmp_path / f"{name}.jpg")
    (broken := tmp_path / "broken.jpg").write_text("no picture")
    few = [tmp_path / f"{name}.jpg" for name in poses]
    result = cli("analyze", *few * 35, broken, *few * 35, status=1)
    assert result.lines == cli("analyze", *few).lines * 70
    assert [result.stderr.count(word) for word in ("broken.jpg", "assuming", "P-RAP")] == [1, 1, 1]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_many_pictures_share_the_cores(cli, poses, tmp_path):
    poses["robot"].resize((160, 120)).save(picture := tmp_path / "small.jpg")
    os.mkfifo(first := tmp_path / "first.jpg")
    os.mkfifo(second := tmp_path / "second.jpg")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(cli, "analyze", first, second, *[picture] * 198)
        # Writing to a pipe waits for its reader, and one reader alone is stuck on the first pipe.
        early = pool.submit(second.write_bytes, picture.read_bytes())
        shared, _ = wait([early, run], timeout=60, return_when=FIRST_COMPLETED)
        pool.submit(first.write_bytes, picture.read_bytes())
        wait([run])
        # Frees the writers if the program has ended without reading.
        for pipe in (first, second):
            os.close(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))
    assert len(run.result().lines) == 200 and shared == {early}


def test_several_videos_give_the_lines_that_each_gives_alone(cli, recording, tmp_path):
    (broken := tmp_path / "broken.mp4").write_text("no video")
    result = cli("analyze", CLIP, broken, CLIP, CLIP, "--fov", 65, "--targets", TARGETS, status=1)
    assert result.lines == recording[1] * 3
    assert result.stderr.count("broken.mp4") == 1


@pytest.mark.parametrize("videos", [1, 40])
def test_ctrl_c_ends_every_look_that_has_started(videos):
    command = [BIN / "prap-gaze", "analyze", *[CLIP] * videos, "--fov", "65"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines, printed = [], map(json.loads, process.stdout)
        while ("robot_look_started", None) not in events(lines[-1:]):
            lines.append(next(printed))
        process.send_signal(signal.SIGINT)
        lines += printed
    kinds = [kind for kind, _ in events(lines)]
    assert process.returncode == 0 and len(lines) < 270 * videos
    assert kinds.count("robot_look_started") == kinds.count("robot_look_ended") > 0
