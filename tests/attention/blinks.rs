//! Blinks and lowered eyes, shaped like those of the real clips.

use nalgebra::{Point3, Rotation3, Vector3};
use prap_gaze::attention::EventKind::*;
use prap_gaze::attention::{Eyes, FaceMeasurement};
use prap_gaze::geometry::Ray;

use crate::stage::*;

/// How far each frame of a blink reads too low, in degrees. In `None` the eyes are closed.
const BLINK: [Option<f64>; 8] =
    [Some(14.0), Some(30.0), None, None, Some(32.0), Some(22.0), Some(13.0), Some(7.0)];

/// Lids that are half down make the ray read low, and raise its sigma.
fn lids_down(at: Point3<f64>, drop_deg: Option<f64>) -> FaceMeasurement {
    let (face, Some(drop)) = (looking(1.0, at), drop_deg) else { return with_eyes(Eyes::Closed) };
    let direction =
        Rotation3::new(Vector3::x() * drop.to_radians()) * (at - face.origin).normalize();
    let eyes = if drop > 20.0 { Eyes::Lowered } else { Eyes::Open };
    FaceMeasurement { ray: Some(Ray { direction, sigma_deg: 6.0 }), eyes, ..face }
}

#[test]
fn a_blink_neither_throws_the_ray_nor_restarts_the_dwell() {
    let cup = Point3::new(0.3, 0.0, 0.5);
    let (mut stage, open) = (Stage::default(), looking(1.0, cup));
    stage.put([target("cup", cup, CUP)]);
    stage.hold(0.2, std::slice::from_ref(&open));
    for drop in BLINK {
        let face = stage.see(lids_down(cup, drop));
        assert_eq!(face.eyes, if drop.is_some() { Eyes::Open } else { Eyes::Closed });
        assert_eq!(face.ray.is_some(), drop.is_some());
        assert!(face.ray.is_none_or(|ray| ray.direction.angle(&(cup - open.origin)) < 1e-6));
    }
    assert_eq!(stage.hold(0.6, &[open]), [ObjectLookStarted, ObjectPicked]);
}

#[test]
fn a_blink_that_crosses_the_lens_starts_no_look_at_the_robot() {
    let (mut stage, above) = (Stage::default(), Point3::new(0.0, -0.55, 0.0));
    stage.settings.robot_dwell = 0.05;
    stage.hold(1.0, &[looking(1.0, above)]);
    for drop in [14.0, 29.0, 30.0, 29.0, 29.0, 28.0, 15.0] {
        assert!(stage.see(lids_down(above, Some(drop))).robot_probability < 0.01);
    }
    stage.hold(1.0, &[looking(1.0, above)]);
    assert_eq!(stage.events, []);
}

#[test]
fn a_blink_ends_no_look_but_closed_eyes_do() {
    let mut stage = Stage::default();
    stage.settings.robot_release = 0.1;
    assert_eq!(stage.hold(1.0, &[looking(1.0, ROBOT)]), [RobotLookStarted]);
    assert_eq!(BLINK.map(|drop| stage.hold(FRAME, &[lids_down(ROBOT, drop)])).concat(), []);
    assert_eq!(stage.hold(0.5, &[looking(1.0, ROBOT)]), []);
    assert_eq!(stage.hold(0.5, &[with_eyes(Eyes::Closed)]), []);
    assert_eq!(stage.hold(0.2, &[with_eyes(Eyes::Closed)]), [RobotLookEnded]);
}

#[test]
fn eyes_that_stay_lowered_look_down_and_pick_as_soon_as_any() {
    let (mut stage, lowered) = (Stage::with_cups(&[0.0]), lids_down(ROBOT, Some(42.0)));
    stage.hold(1.0, &[looking(1.0, ROBOT)]);
    let began = stage.time;
    stage.hold(0.3, std::slice::from_ref(&lowered));
    let face = stage.see(lowered.clone());
    assert_eq!((face.eyes, face.target.as_deref()), (Eyes::Lowered, Some("cup0")));
    assert_eq!(stage.see(with_eyes(Eyes::Closed)).eyes, Eyes::Lowered);
    stage.hold(0.6, &[lowered]);
    let pick = stage.events.last().unwrap();
    assert!(pick.kind == ObjectPicked && pick.time - began < 0.85, "{pick:?}");
}

#[test]
fn closed_eyes_that_flicker_stay_closed() {
    let mut stage = Stage::with_cups(&[0.0]);
    stage.hold(1.0, &[with_eyes(Eyes::Closed)]);
    for frame in 0..60 {
        let face = stage.see(lids_down(ROBOT, (frame % 5 > 0).then_some(42.0)));
        assert_eq!((face.eyes, face.ray), (Eyes::Closed, None));
    }
}
