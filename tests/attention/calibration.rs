//! Personal calibration, on made-up errors, and its files.

use nalgebra::{Point3, Vector3};
use prap_gaze::attention::{Calibration, CalibrationLook, FaceMeasurement, GazeSample};
use prap_gaze::geometry::{Angles, Ray};
use prap_gaze::io::CalibrationStore;
use prap_gaze::settings::Settings;
use rand::prelude::*;

const EYES: Point3<f64> = Point3::new(0.0, 0.0, 1.0);

fn toward([pitch, yaw]: [f64; 2]) -> Vector3<f64> {
    Angles { pitch: pitch.to_radians(), yaw: yaw.to_radians() }.direction()
}

fn sample(time: f64, gaze: [f64; 2]) -> GazeSample {
    let ray = Some(Ray { direction: toward(gaze), sigma_deg: 4.5 });
    let face = FaceMeasurement { origin: EYES, ray, ..Default::default() };
    face.sample(time, Default::default()).expect("it has a ray")
}

fn face(gaze: [f64; 2]) -> GazeSample {
    sample(0.0, gaze)
}

fn look(measured: [f64; 2], truth: [f64; 2], weights: u32) -> CalibrationLook {
    CalibrationLook::from_frames(&[Some((face(measured), EYES + toward(truth)))], weights)
        .expect("it rests")
}

/// From a look at the lens with these gazes, so many seconds apart.
fn look_from(
    interval: f64,
    gazes: impl Iterator<Item = Option<[f64; 2]>>,
) -> anyhow::Result<CalibrationLook> {
    let frame = |(gaze, index): (Option<_>, u32)| {
        Some((sample(f64::from(index) * interval, gaze?), Point3::origin()))
    };
    CalibrationLook::from_frames(&Vec::from_iter(gazes.zip(0..).map(frame)), 0)
}

#[test]
fn blinks_and_a_glance_neither_spoil_nor_shift_a_look() {
    let gaze = |frame| match frame {
        20..24 => None,
        18..28 => Some([-30.0, 2.0]),
        60..72 => Some([3.0, 25.0]),
        _ => Some([3.0, 0.0]),
    };
    assert!((look_from(1.0 / 30.0, (0..90).map(gaze)).unwrap().miss_deg() - 3.0).abs() < 1e-6);
}

#[test]
fn five_looks_remove_most_of_any_offset_and_lower_sigma_most_near_them() {
    let mut random = StdRng::seed_from_u64(8);
    for _ in 0..100 {
        let offset = [random.random_range(-8.0..8.0), random.random_range(-3.0..3.0)];
        let measured = |[pitch, yaw]: [f64; 2]| [0.9 * pitch + offset[0], yaw + offset[1]];
        let mut calibration = Calibration::default();
        for truth in [[0.0, 0.0], [10.0, 15.0], [-10.0, 15.0], [10.0, -15.0], [-10.0, -15.0]] {
            calibration = calibration.with(look(measured(truth), truth, 0)).unwrap();
        }
        let truth = [(); 2].map(|()| random.random_range(-10.0..10.0));
        let near = calibration.correct(&face(measured(truth)));
        let far = calibration.correct(&face([-45.0, 45.0]));
        let miss = |direction: Vector3<f64>| direction.angle(&toward(truth)).to_degrees();
        assert!(miss(near.direction) < 0.5 + miss(toward(measured(truth))) / 4.0);
        assert!(
            near.sigma_deg() < 3.2 && near.sigma_deg() < far.sigma_deg() && far.sigma_deg() < 4.501
        );
    }
}

#[test]
fn bad_looks_are_refused_with_their_cause() {
    let cause = |look: anyhow::Result<_>| look.map(drop).unwrap_err().to_string();
    let sweep = (0..20).map(|step| Some([0.0, f64::from(step) * 0.7]));
    assert!(cause(look_from(1.0 / 30.0, sweep)).contains("did not rest"));
    let scan = (0..90).map(|step| Some([0.0, f64::from(step / 12 % 3) * 15.0]));
    assert!(cause(look_from(1.0 / 30.0, scan)).contains("did not rest"));
    assert!(cause(look_from(0.1, [None; 9].into_iter())).contains("closed"));
    assert!(cause(look_from(0.8, [Some([0.0; 2]); 2].into_iter())).contains("only 2 times"));

    let elsewhere = look([-12.0, 0.0], [0.0; 2], 0);
    assert!(Calibration::default().with(elsewhere).is_ok());
    let known = Calibration::new(vec![look([4.0, 0.0], [0.0; 2], 0); 3], 0).unwrap();
    assert!(known.with(elsewhere).err().unwrap().to_string().contains("too far"));
}

#[test]
fn files_come_back_whole_and_count_less_for_other_weights() {
    let folder = tempfile::tempdir().unwrap();
    let settings =
        Settings { calibration_dir: folder.path().display().to_string(), ..Default::default() };
    let store = CalibrationStore::new(&settings).unwrap();
    let saved = Calibration::default().with(look([4.0, -1.0], [0.0; 2], store.weights)).unwrap();
    let path = store.save("..", &saved, false).unwrap();
    assert_eq!(path.parent(), Some(folder.path()));
    assert_eq!(store.load("..").unwrap().looks(), saved.looks());

    let version_1 = "format_version: 1\nlooks:\n- {gaze_deg: [4, -1], head_deg: [0, 0], \
                     error_deg: [-4, 1], sigmas_deg: [5.3, 3.6], weights: 7}\n";
    std::fs::write(&path, version_1).unwrap();
    let [fresh, stale] =
        [saved, store.load("..").unwrap()].map(|known| known.correct(&face([4.0, -1.0])));
    assert!(fresh.sigma_deg() < stale.sigma_deg() && stale.sigma_deg() < 4.5);

    for (from, to, cause) in [
        ("n: 1", "n: 9", "version 9"),
        ("[-4,", "[.nan,", "not a number"),
        ("[4,", "[.inf,", "not a number"),
    ] {
        std::fs::write(&path, version_1.replace(from, to)).unwrap();
        assert!(format!("{:#}", store.load("..").err().unwrap()).contains(cause), "{cause}");
    }
}
