//! Calibration from looks that nobody asked for.

use nalgebra::{Point3, Rotation3, Vector3};
use prap_gaze::attention::{Calibration, FaceMeasurement};

use crate::stage::*;

const XS: [f64; 4] = [-0.375, -0.125, 0.125, 0.375];

/// A look that reads so many degrees too low.
fn reading_low(at: Point3<f64>, degrees: f64) -> FaceMeasurement {
    let face = looking(1.0, at);
    let direction = (at - face.origin).normalize();
    let level = direction.cross(&Vector3::x()).cross(&direction).normalize();
    FaceMeasurement { ray: ray(Rotation3::new(level * degrees.to_radians()) * direction), ..face }
}

fn look_around(stage: &mut Stage, degrees: f64) {
    for at in XS.map(on_table).into_iter().chain([ROBOT]).cycle().take(20) {
        stage.hold(0.7, &[reading_low(at, degrees)]);
    }
}

/// The published ray's error and sigma, in degrees, on a look between two cups.
fn error_and_sigma(stage: &mut Stage, degrees: f64) -> (f64, f64) {
    let face = reading_low(on_table(0.0), degrees);
    stage.hold(0.3, std::slice::from_ref(&face));
    let decided = stage.see(face.clone());
    assert_eq!(decided.measured, face);
    let ray = decided.ray.expect("the eyes are open");
    (ray.direction.angle(&(on_table(0.0) - face.origin)).to_degrees(), ray.sigma_deg())
}

#[test]
fn looks_at_known_things_remove_an_offset_and_lower_sigma() {
    for degrees in [-7.0, -4.0, 4.0, 7.0] {
        let mut stage = Stage::with_cups(&XS);
        look_around(&mut stage, degrees);
        let (error, sigma) = error_and_sigma(&mut stage, degrees);
        assert!(error < 0.35 * degrees.abs() && sigma < 3.2, "{degrees}: {error} {sigma}");
        assert!(stage.cameras().calibration_of("abcde").unwrap().looks().is_empty());
    }
}

#[test]
fn it_can_be_switched_off_and_forgotten() {
    let is_plain =
        |(error, sigma): (f64, f64)| (error - 5.0).abs() < 1e-6 && (sigma - 4.0).abs() < 1e-6;
    let mut stage = Stage::with_cups(&XS);
    look_around(&mut stage, 5.0);
    *stage.cameras().calibration_of("abcde").unwrap() = Calibration::default();
    assert!(is_plain(error_and_sigma(&mut stage, 5.0)));
    stage.settings.automatic_calibration = false;
    look_around(&mut stage, 5.0);
    assert!(is_plain(error_and_sigma(&mut stage, 5.0)));
}

#[test]
fn many_looks_beside_the_lens_never_become_a_look_at_it() {
    for degrees in [-15.0, 15.0] {
        let (mut stage, beside) = (Stage::default(), reading_low(ROBOT, degrees));
        for _ in 0..50 {
            stage.hold(1.0, &[looking(1.0, AWAY)]);
            stage.hold(1.0, std::slice::from_ref(&beside));
        }
        let published = stage.see(beside.clone()).ray.unwrap().direction;
        assert!(published.angle(&beside.ray.unwrap().direction).to_degrees() < 0.2);
        assert_eq!(stage.events, []);
    }
}
