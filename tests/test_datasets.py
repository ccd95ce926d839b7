"""The publishers' layouts, written here from real Columbia pictures, and the paper's protocols."""

import csv
import json
import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image as Picture
from rig import BIN, ROOT

# A network of the paper's input that is quick to train.
SMALL = ["--preset", "paper", "--design", "widths=[8,8,8,8,8]", "--design", "pyramid_width=8"]
SMALL += [
    "--design",
    "attention_width=8",
    "--design",
    "size=[56,56]",
    "--design",
    "pixel_size=0.0025",
]
SMALL += ["--batch", "4", "--steps", "2"]


@pytest.fixture(scope="module")
def looks(shared):
    """For each of three people, the file, pitch and yaw in radians of eight looks."""
    folder = shared / "data/columbia"
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "develop"]
    people = list(dict.fromkeys(row["person"] for row in rows))[:3]
    return [
        [
            (folder / row["file"], *np.radians([float(row["pitch_deg"]), float(row["yaw_deg"])]))
            for row in rows
            if row["person"] == person and "_0P_" in row["file"]
        ][::2][:8]
        for person in people
    ]


def direction(pitch, yaw):
    return -np.array([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)])


def patch(file, metres, side):
    """BGR, around a point 24 mm below the eyes. The pictures have 1.5 pixels a millimetre."""
    half = 750 * metres
    cut = Picture.open(file).convert("RGB").crop((192 - half, 228 - half, 192 + half, 228 + half))
    return (np.asarray(cut.resize((side, side))) * [1, 0.9, 0.8]).astype(np.uint8)[..., ::-1]


def eth_xgaze(folder, looks):
    splits = {
        "train": ["subject0000.h5", "subject0003.h5"],
        "test": ["subject0009.h5", "subject0002.h5"],
    }
    files = [(split, name) for split, names in splits.items() for name in names]
    for (split, name), theirs in zip(files, [*looks, looks[0][:3]], strict=True):
        (folder / split).mkdir(parents=True, exist_ok=True)
        with h5py.File(folder / split / name, "w") as file:
            patches = [patch(look[0], 0.14, 224) for look in theirs]
            file.create_dataset(
                "face_patch", data=patches, compression="lzf", chunks=(1, 224, 224, 3)
            )
            file["face_head_pose"] = np.zeros((len(theirs), 2))
            if split == "train":
                file["face_gaze"] = [look[1:] for look in theirs]
    (folder / "train_test_split.json").write_text(json.dumps(splits))
    return folder


def mpii_normalised(folder, looks):
    folder.mkdir()
    for number, theirs in enumerate(looks):
        with h5py.File(folder / f"p{number:02}.mat", "w", userblock_size=512) as file:
            patches = np.float32([patch(look[0], 0.14, 448) for look in theirs])
            file["Data/data"] = patches.transpose(0, 3, 1, 2)
            file["Data/label"] = [[*look[1:], *[0] * 14] for look in theirs]
    return folder


def mpii_raw(folder, looks):
    for number, theirs in enumerate(looks):
        person, lines = folder / f"p{number:02}", []
        (person / "Calibration").mkdir(parents=True)
        (person / "day01").mkdir()
        camera = {
            "cameraMatrix": [[3000, 0, 191.5], [0, 3000, 191.5], [0, 0, 1]],
            "distCoeffs": np.zeros((1, 5)),
        }
        scipy.io.savemat(person / "Calibration/Camera.mat", camera, do_compression=True)
        for index, (file, pitch, yaw) in enumerate(theirs):
            shutil.copy(file, person / f"day01/{index:04}.jpg")
            target = [0, 0, 2000] + 500 * direction(pitch, yaw)
            lines.append(
                " ".join(
                    map(str, [f"day01/{index:04}.jpg", *[0] * 20, 0, 24, 2000, *target, "left"])
                )
            )
        (person / f"{person.name}.txt").write_text("\n".join(lines) + "\n")
    return folder


def gaze360(folder, looks):
    lines = []
    for number, theirs in enumerate(looks):
        (folder / f"imgs/rec_{number:03}/head/000000").mkdir(parents=True)
        for index, (file, pitch, yaw) in enumerate(theirs):
            shutil.copy(
                file, folder / "imgs" / (name := f"rec_{number:03}/head/000000/{index:06}.jpg")
            )
            # As the publisher's loader has it: yaw = atan2(x, -z) and pitch = asin(y).
            x, z = np.cos(pitch) * np.sin(yaw), -np.cos(pitch) * np.cos(yaw)
            lines.append(f"{name} {x} {np.sin(pitch)} {z} \n")
    for split in ("train", "test"):
        (folder / f"{split}.txt").write_text("".join(lines))
    return folder


def columbia(folder, looks):
    for file, *_ in (look for theirs in looks for look in theirs):
        (folder / file.name[:4]).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / file.name[:4])
    return folder


@pytest.fixture(scope="module")
def plain_errors(cli, looks, shared, tmp_path_factory):
    """Each person's, from a labels file."""
    folder, rows = tmp_path_factory.mktemp("plain"), ["file,person,pitch_deg,yaw_deg"]
    shutil.copy(shared / "data/columbia/camera.yaml", folder)
    for person, theirs in enumerate(looks):
        for file, *angles in theirs:
            shutil.copy(file, folder)
            rows.append(",".join(map(str, [file.name, person, *np.degrees(angles)])))
    (folder / "labels.csv").write_text("\n".join(rows))
    return list(cli("evaluate", folder, "--json").lines[0]["error_by_person_deg"].values())


@pytest.mark.parametrize("layout", [eth_xgaze, mpii_normalised, mpii_raw, gaze360, columbia])
def test_each_layout_is_read_with_the_right_signs_and_trained_on(
    cli, looks, plain_errors, tmp_path, layout
):
    folder = layout(tmp_path / "set", looks)
    split = ["--split", "train"] * (layout is eth_xgaze)
    [figures] = cli("evaluate", folder, *split, "--json", "--plots", tmp_path).lines
    people = len(figures["error_by_person_deg"])
    assert people == 3 - bool(split) and figures["rays"] == 8 * people
    assert figures["mean_error_deg"] < np.mean(plain_errors[:people]) + 0.5
    assert min(figures["pitch_slope"], figures["yaw_slope"]) > 0.6
    assert all(
        (tmp_path / f"error_by_{name}.svg").read_text().count("<rect") > 1
        for name in ("gaze", "head")
    )
    said = cli("train", folder, *SMALL, "--output", tmp_path / "run").stderr
    assert f"{8 * people} of {8 * people} pictures have a face" in said


@pytest.mark.parametrize(("layout", "metres"), [(eth_xgaze, 0.6), (mpii_normalised, 1.0)])
def test_normalised_faces_have_their_true_size(cli, looks, tmp_path, layout, metres):
    """A face that is taken as too wide seems nearer than its publisher's virtual camera."""
    folder, output = layout(tmp_path / "set", looks), tmp_path / "faces.jsonl"
    cli("evaluate", folder, *["--split", "train"] * (layout is eth_xgaze), "--output", output)
    distances = [json.loads(line)["distance"] for line in output.read_text().splitlines()]
    assert np.mean(distances) == pytest.approx(metres, rel=0.1)


def test_both_cross_data_set_directions_and_the_test_servers_file(cli, looks, tmp_path):
    xgaze, mpii = eth_xgaze(tmp_path / "xgaze", looks), mpii_normalised(tmp_path / "mpii", looks)
    table = cli("train", xgaze, *SMALL, "--output", tmp_path / "a", "--test", mpii).stdout
    assert "24 (100.0%)" in table and "p02" in table and not list((tmp_path / "a").glob("faces-*"))
    assert (
        "from step 2"
        in cli("train", xgaze, *SMALL, "--output", tmp_path / "a", "--test", xgaze).stderr
    )
    cli("train", mpii, *SMALL, "--output", tmp_path / "b", "--test", xgaze)
    for run in "ab":
        assert np.loadtxt(tmp_path / run / "test-xgaze/test_results.txt", delimiter=",").shape == (
            11,
            2,
        )
    assert "started with" in cli("train", mpii, *SMALL, "--output", tmp_path / "a", status=1).stderr

    # The packaged weights show that the lines are pitch and yaw, in the split file's order.
    cli("evaluate", xgaze, "--predictions", tmp_path / "results.txt")
    truth = np.array([look[1:] for look in looks[2] + looks[0][:3]])
    said = np.loadtxt(tmp_path / "results.txt", delimiter=",")
    error, *wrong = (
        abs(said - other).mean() for other in (truth, truth[::-1], truth[:, ::-1], -truth)
    )
    assert error < 0.7 * min(wrong)


def test_a_missing_or_broken_file_is_named(cli, looks, tmp_path):
    xgaze, mpii = eth_xgaze(tmp_path / "xgaze", looks), mpii_raw(tmp_path / "mpii", looks)
    (xgaze / "test/subject0002.h5").unlink()
    (xgaze / "train/subject0003.h5").write_bytes(b"cut")
    assert "subject0002.h5" in cli("evaluate", xgaze, status=1).stderr
    assert "subject0003.h5" in cli("train", xgaze, "--output", tmp_path, status=1).stderr
    (mpii / "p01/day01/0003.jpg").write_bytes(b"cut")
    result = cli("evaluate", mpii, "--json", status=1)
    assert "p01/day01/0003.jpg" in result.stderr and result.lines[0]["rays"] == 23
    said = cli("train", mpii, *SMALL, "--output", tmp_path / "run").stderr
    assert "p01/day01/0003.jpg" in said and "23 of 24" in said
    (mpii / "p02/p02.txt").write_text("\nday01/0000.jpg 1 2 3\n")
    assert "line 2 of" in cli("evaluate", mpii, status=1).stderr
    (mpii / "p00/Calibration/Camera.mat").unlink()
    assert "p00/Calibration/Camera.mat" in cli("evaluate", mpii, status=1).stderr
    assert "is not ETH-XGaze" in cli("evaluate", tmp_path / "run", status=1).stderr


def test_all_of_eth_xgazes_faces_need_under_4_gb(tmp_path):
    (tmp_path / "train").mkdir()
    names = [f"subject{number:04}.h5" for number in range(80)]
    for name in names:
        with h5py.File(tmp_path / "train" / name, "w") as file:
            # Chunks that were never written take no room, and are read as the fill value.
            file.create_dataset(
                "face_patch",
                (9460, 224, 224, 3),
                "u1",
                chunks=(1, 224, 224, 3),
                compression="lzf",
                fillvalue=99,
            )
            file.create_dataset("face_gaze", (9460, 2), "f8", fillvalue=0.1)
    (tmp_path / "train_test_split.json").write_text(json.dumps({"train": names}))
    # The paper's batches, through a network that leaves the memory to the loader.
    narrow = [*SMALL[:8], "--design", "attention_blocks=0", "--design", "heads=1", "--steps", "1"]
    command = [BIN / "prap-gaze", "train", tmp_path, *narrow, "--output", tmp_path / "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert "756800 of 756800" in run.stderr.read()
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0 and usage.ru_maxrss < 4e6


def test_leave_one_person_out_never_trains_on_whom_it_tests(cli, looks, tmp_path):
    folder, run = columbia(tmp_path / "set", looks), tmp_path / "run"
    recipe = ["--leave-one-out", "--start-from", "packaged", "--epochs", 2, "--batch", 8]
    result = cli("train", folder, *recipe, "--output", run)
    figures = json.loads((run / "leave-one-out/figures.json").read_text())
    people = sorted(path.name for path in folder.iterdir())
    assert list(figures["error_by_person_deg"]) == people and figures["mean_over_people_deg"] < 8
    assert result.stderr.count("16 of 16 pictures") == 3 and "mean over people" in result.stdout
    # The same weights come from a set in which that person is not at all.
    cli(
        "train",
        folder,
        *recipe[1:],
        "--people",
        ",".join(people[1:]),
        "--output",
        tmp_path / "other",
    )
    weights = [
        path / "weights.safetensors" for path in (run / f"without-{people[0]}", tmp_path / "other")
    ]
    assert weights[0].read_bytes() == weights[1].read_bytes()


def test_fine_tuning_on_collected_looks_takes_off_their_error(cli, tmp_path):
    clip, folder = ROOT / "demo/clip.mp4", tmp_path / "ours"
    # Both looks are said to be 10 cm higher than they are, as if the eyes had an offset.
    for split, (early, late) in [("train", (2.5, 5.0)), ("test", (3.1, 6.0))]:
        looks = [
            "--during",
            clip,
            early,
            early + 0.5,
            "0,-0.1,0",
            "--during",
            clip,
            late,
            late + 0.5,
            "0.14,0.06,0.43",
        ]
        cli(
            "collect",
            folder,
            "--person",
            "a, b/c",
            "--split",
            split,
            "--every",
            0.1,
            "--fov",
            65,
            *looks,
        )
    before = cli("evaluate", folder, "--split", "test", "--json").lines[0]
    result = cli(
        "train",
        folder,
        "--start-from",
        "packaged",
        "--steps",
        60,
        "--batch",
        8,
        "--output",
        tmp_path,
        "--test",
        folder,
    )
    after = json.loads((tmp_path / "test-ours/figures.json").read_text())
    assert "12 of 12 pictures" in result.stderr and list(after["error_by_person_deg"]) == ["a, b/c"]
    assert after["rays"] == 12 and after["mean_error_deg"] < 0.5 * before["mean_error_deg"]
