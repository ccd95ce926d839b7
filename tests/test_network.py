"""Our network against PyTorch and timm, and the paper's recipe against PyTorch's Adam."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from rig import BIN, ROOT
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch_prap import PRap

KEY, PACKAGED = "prap_gaze_weights", ROOT / "weights/compact.safetensors"
WITH_PHOTOS = ROOT / "weights/photos.safetensors"


def description(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()[KEY])


def in_torch(path):
    network = PRap(description(path))
    missing, extra = network.load_state_dict(load_file(path), strict=False)
    assert not extra and all(name.endswith("num_batches_tracked") for name in missing)
    return network


def write(path, network, header):
    tensors = {
        name: t.contiguous() for name, t in network.state_dict().items() if t.is_floating_point()
    }
    save_file(tensors, path, {KEY: json.dumps(header)})
    return path


def check(weights, *options):
    command = [BIN / "prap-gaze-net", "check", weights, "--device", "cpu", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True)


def ours(weights, folder):
    """Some faces, and what our network makes of them."""
    assert check(weights, "--faces", 2, "--save", folder / "saved").returncode == 0
    saved = load_file(folder / "saved")
    return saved.pop("faces").permute(0, 3, 1, 2), saved


def assert_agrees(weights, folder):
    faces, saved = ours(weights, folder)
    expected = in_torch(weights).eval()(faces).detach()
    assert (expected[0] - expected[1]).abs().max() > 0.01
    for name in ("output", "folded_output"):
        # A file of version 3 lacks the last two outputs, which loading adds.
        stored = saved[name][:, : expected.shape[1]]
        torch.testing.assert_close(stored, expected, atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def faces(poses, tmp_path_factory):
    """A data set of two faces."""
    folder = tmp_path_factory.mktemp("faces")
    for name in ("robot", "blue_ball"):
        poses[name].save(folder / f"{name}.png")
    (folder / "labels.csv").write_text(
        "file,pitch_deg,yaw_deg\nrobot.png,2,-1\nblue_ball.png,-30,-22\n"
    )
    return folder


def train(cli, faces, folder, *options):
    cli(
        "train",
        faces,
        "--output",
        folder,
        "--batch",
        2,
        "--replicas",
        1,
        "--device",
        "cpu",
        *options,
    )
    return folder / "weights.safetensors"


@pytest.mark.parametrize("weights", [PACKAGED, WITH_PHOTOS], ids=["compact", "photos"])
def test_the_packaged_weights_give_the_same_in_pytorch(tmp_path, weights):
    assert_agrees(weights, tmp_path)


@pytest.mark.parametrize("heads", [2, 4, 8])
def test_the_paper_preset_gives_the_same_in_pytorch(cli, faces, tmp_path, heads):
    header = description(
        train(cli, faces, tmp_path, "--preset", "paper", "--heads", heads, "--steps", 1)
    )
    torch.manual_seed(heads)
    network = PRap(header)
    for name, norm in network.named_modules():
        if not isinstance(norm, torch.nn.BatchNorm2d):
            continue
        # Untrained attention gives nearly one value, whose statistics would magnify any rounding.
        norm.momentum = 0.3 if name.startswith("blocks") else 1
        torch.nn.init.uniform_(norm.weight, 0.5, 1.5)
        torch.nn.init.normal_(norm.bias, std=0.2)
    with torch.no_grad():
        network(ours(tmp_path / "weights.safetensors", tmp_path)[0])
    assert header["architecture"]["heads"] == heads
    assert_agrees(write(tmp_path / "random", network, header), tmp_path)


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "resnet50.a1_in1k"])
def test_the_backbone_gives_timms_features(cli, faces, tmp_path, name):
    file = Path(
        os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "prap_gaze", f"{name}.safetensors"
    )
    if not file.exists():
        pytest.skip("prap-gaze-net fetch could not reach Hugging Face")
    # Fine-tuning keeps batch norm's statistics, and this rate the weights.
    unchanged = ["--method", "fine-tune", "--learning-rate", 1e-30, "--steps", 1]
    weights = train(
        cli, faces, tmp_path, "--preset", "paper", "--backbone", f"timm/{name}", *unchanged
    )
    pictures, saved = ours(weights, tmp_path)
    resnet = timm.create_model(name).eval()
    resnet.load_state_dict(load_file(file))
    levels = resnet.forward_intermediates(pictures, intermediates_only=True)[1:]
    for number, level in enumerate(levels, 1):
        torch.testing.assert_close(saved[f"level{number}"], level.detach(), atol=1e-4, rtol=1e-4)
    assert (
        len(levels) == 4
        and cli("analyze", faces / "robot.png", "--set", f"model={weights}").lines[0]["faces"]
    )


def test_the_papers_recipe_takes_the_steps_of_pytorchs_adam(cli, faces, tmp_path):
    recipe = ["--start-from", PACKAGED, "--method", "paper", "--l1-penalty", 1e-3, "--steps", 3]
    trained = load_file(train(cli, faces, tmp_path, *recipe))
    [shard] = map(load_file, tmp_path.glob("faces-*"))
    pixels = shard["pixels"].reshape(2, 1, 44, 108)[..., 2:-2, 2:-2].float()
    spread, mean = torch.var_mean(pixels, (1, 2, 3), correction=0, keepdim=True)
    network = in_torch(PACKAGED)
    before = {name: weight.detach().clone() for name, weight in network.named_parameters()}
    adam = torch.optim.Adam(network.parameters(), 1e-4, weight_decay=1e-6)
    for _ in range(3):
        adam.zero_grad()
        gaze = network((pixels - mean) / (spread + 1).sqrt())[:, :2]
        penalty = sum(weight.abs().sum() for weight in network.parameters())
        (torch.nn.functional.l1_loss(gaze, shard["labels"][:, :2]) + 1e-3 * penalty).backward()
        adam.step()
    for name, weight in network.named_parameters():
        # The last layer's other rows learn sigma, which the paper does not have.
        rows = slice(2 if name.startswith("linear") else None)
        missed, moved = (
            (weight[rows] - other[rows]).abs().mean() for other in (trained[name], before[name])
        )
        assert missed < 0.02 * moved, name


def test_the_paper_preset_fits_a_small_batch_and_runs_in_the_pipeline(cli, faces, tmp_path):
    weights = train(
        cli, faces, tmp_path, "--preset", "paper", "--steps", 25, "--learning-rate", 2e-5
    )
    [shard] = map(load_file, tmp_path.glob("faces-*"))
    pixels = shard["pixels"].reshape(2, 228, 228, 3)[:, 2:-2, 2:-2].permute(0, 3, 1, 2).float()
    spread, mean = torch.var_mean(pixels, (1, 2, 3), keepdim=True)
    gaze = in_torch(weights)((pixels - mean) / spread.sqrt())[:, :2].detach()
    assert np.degrees((gaze - shard["labels"][:, :2]).abs().max().item()) < 3
    assert cli("analyze", faces / "robot.png", "--set", f"model={weights}").lines[0]["faces"]


def test_half_precision_stays_within_a_tenth_of_a_degree_and_the_check_can_fail(tmp_path):
    result = check(PACKAGED, "--half")
    assert result.returncode == 0 and "Cpu in Half, batch 1" in result.stdout, result.stdout
    network = in_torch(PACKAGED)
    network.linear.weight.data *= 300
    result = check(write(tmp_path / "touchy", network, description(PACKAGED)), "--half")
    assert result.returncode == 1 and "more than 0.1°" in result.stderr
