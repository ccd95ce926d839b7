//! Personal calibration, on made-up errors, and its files.

use nalgebra::{Point3, Vector3};
use prap_gaze::attention::{Calibration, CalibrationLook, FaceMeasurement};
use prap_gaze::geometry::{Angles, Ray};
use prap_gaze::io::CalibrationStore;
use prap_gaze::settings::Settings;
use rand::prelude::*;

const EYES: Point3<f64> = Point3::new(0.0, 0.0, 1.0);

fn toward([pitch, yaw]: [f64; 2]) -> Vector3<f64> {
    Angles { pitch: pitch.to_radians(), yaw: yaw.to_radians() }.direction()
}

fn face(gaze: [f64; 2]) -> FaceMeasurement {
    FaceMeasurement {
        origin: EYES,
        ray: Some(Ray { direction: toward(gaze), sigma_deg: 4.5 }),
        ..Default::default()
    }
}

fn look(measured: [f64; 2], truth: [f64; 2], weights: u32) -> CalibrationLook {
    CalibrationLook::from_frames(&[(face(measured), EYES + toward(truth))], weights)
        .expect("it has a ray")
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
        let near = calibration.correct(&face(measured(truth))).unwrap();
        let far = calibration.correct(&face([-45.0, 45.0])).unwrap();
        let miss = |direction: Vector3<f64>| direction.angle(&toward(truth)).to_degrees();
        assert!(miss(near.direction) < 0.5 + miss(toward(measured(truth))) / 4.0);
        assert!(
            near.sigma_deg() < 3.2 && near.sigma_deg() < far.sigma_deg() && far.sigma_deg() < 4.501
        );
    }
}

#[test]
fn bad_looks_are_refused_with_their_cause() {
    let cause = |faces: Vec<FaceMeasurement>| {
        let frames: Vec<_> = faces.into_iter().map(|face| (face, Point3::origin())).collect();
        CalibrationLook::from_frames(&frames, 0).unwrap_err().to_string()
    };
    assert!(cause((0..20).map(|step| face([0.0, step.into()])).collect()).contains("did not rest"));
    assert!(cause(vec![FaceMeasurement { ray: None, ..face([0.0; 2]) }; 9]).contains("closed"));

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
        [saved, store.load("..").unwrap()].map(|known| known.correct(&face([4.0, -1.0])).unwrap());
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
