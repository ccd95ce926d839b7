"""Picks, rays and calibration on the test people's real looks. These gates only get tighter."""

import calibration
import clips
import pytest
import real_looks
import scanning
import unasked_looks
from datasets import build_cache


@pytest.fixture(scope="module")
def people(shared):
    return clips.labelled_people(shared / "data", "test", build_cache())


def test_real_stares_pick(people, tmp_path):
    score, missed = real_looks.picks(real_looks.stares(people), tmp_path)
    assert score.trials == 40 and score.right >= 0.92 and score.wrong == 0, list(map(str, missed))


def test_real_looks_down_have_rays_and_pick(people, tmp_path):
    score, missed = real_looks.picks(real_looks.looks_down(people), tmp_path)
    assert score.right >= 0.5 and score.wrong == 0, list(map(str, missed))
    assert real_looks.share_with_ray(people, "down", real_looks.DOWN_SECONDS, tmp_path) >= 0.95


def test_blinks_do_not_throw_the_ray(people, tmp_path):
    assert real_looks.share_of_stray_rays(people, tmp_path) <= 0.03


def test_real_calibration_looks_are_taken(people, tmp_path):
    taken = [real_looks.is_taken(look, tmp_path) for look in real_looks.calibration_looks(people)]
    assert taken and sum(taken) >= 0.95 * len(taken)


@pytest.mark.parametrize("rate", [2, 5, 15])
def test_eyes_that_scan_with_real_noise_pick_nothing(people, rate, tmp_path):
    noises = scanning.real_noise(people)
    assert scanning.false_picks(noises, scanning.SCAN, rate, tmp_path) == 0
    assert scanning.steady_picks(noises, rate, tmp_path).right >= (0.8 if rate == 2 else 0.85)


def test_unasked_looks_take_a_fifth_off_the_error(shared, tmp_path):
    columbia = calibration.columbia_people(shared / "data", "test", build_cache())
    errors = unasked_looks.on_columbia(columbia, False, tmp_path)
    assert errors.published <= 0.8 * errors.measured and 0.85 <= errors.covered <= 0.96
