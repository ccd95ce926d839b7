//! Presence, engagement, pictures and people who look at each other.

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector3};
use prap_gaze::attention::EventKind::{self, *};
use prap_gaze::attention::planner::{PickProgress, PickRequest, PickWait};
use prap_gaze::attention::{Eyes, FaceMeasurement, Liveness};

use crate::stage::*;

fn at(origin: Point3<f64>, looks_at: Point3<f64>) -> FaceMeasurement {
    FaceMeasurement { origin, ray: ray(looks_at - origin), ..looking(1.0, ROBOT) }
}

fn social(stage: &Stage) -> Vec<EventKind> {
    stage.social_events.iter().map(|event| event.kind).collect()
}

/// Walks in a straight line, with the eyes on the lens.
fn walk(stage: &mut Stage, from: Point3<f64>, velocity: Vector3<f64>, seconds: f64) {
    for frame in 0..(seconds / FRAME) as u32 {
        let face = stage.see(at(from + velocity * f64::from(frame) * FRAME, ROBOT));
        assert!(frame == 0 || (face.velocity - velocity).norm() < 1e-6, "{face:?}");
    }
}

#[test]
fn a_passer_by_who_looks_is_not_engaged_but_somebody_who_approaches_is() {
    for (from, velocity, expected) in [
        ([-2.0, -0.4, 1.0], [1.2, 0.0, 0.0], &[FaceArrived][..]),
        ([0.9, -0.4, 3.5], [0.0, 0.0, -1.2], &[FaceArrived]),
        ([0.2, -0.7, 3.5], [0.0, 0.0, -1.0], &[FaceArrived, Engaged]),
    ] {
        let mut stage = Stage::default();
        walk(&mut stage, from.into(), velocity.into(), 2.7);
        assert_eq!(social(&stage), expected, "{from:?}");
    }
}

#[test]
fn a_visitor_is_engaged_through_glances_away_until_they_turn_away_or_leave() {
    let mut stage = Stage::default();
    walk(&mut stage, Point3::new(-1.2, 0.0, 1.5), Vector3::x() * 1.2, 1.0);
    let stopped = stage.time;
    for _ in 0..3 {
        stage.hold(1.5, &[looking(1.5, ROBOT)]);
        stage.hold(3.0, &[looking(1.5, AWAY)]);
    }
    assert_eq!(social(&stage), [FaceArrived, Engaged]);
    assert!(stage.social_events[1].time - stopped < 1.2);
    stage.hold(4.0, &[looking(1.5, AWAY)]);
    stage.hold(1.0, &[looking(1.5, ROBOT)]);
    stage.hold(1.5, &[]);
    assert_eq!(social(&stage)[2..], [Disengaged, Engaged]);
    stage.hold(1.0, &[]);
    assert_eq!(social(&stage)[4..], [Disengaged, FaceLeft]);
    assert!((stage.social_events[5].duration - 19.5).abs() < 0.1);
}

#[test]
fn the_head_stands_in_for_hidden_eyes() {
    for (facing, engaged) in [(-Vector3::z(), true), (Vector3::new(1.0, 0.0, -1.0), false)] {
        let head = UnitQuaternion::rotation_between(&Vector3::x(), &facing);
        let mut stage = Stage::default();
        stage.hold(1.5, &[FaceMeasurement { head, ..with_eyes(Eyes::Hidden) }]);
        assert_eq!(social(&stage).contains(&Engaged), engaged);
    }
}

#[test]
fn velocity_is_against_the_fixed_frame() {
    let mut stage = Stage::default();
    for frame in 0..30 {
        let driven = f64::from(frame) * FRAME;
        stage.move_camera(Isometry3::translation(driven, 0.0, 0.0));
        assert!(stage.see(at(Point3::new(-driven, 0.0, 1.5), ROBOT)).velocity.norm() < 1e-6);
    }
}

#[test]
fn a_picture_ends_its_look_is_never_engaged_and_never_keeps_the_looker_from_a_person() {
    let poster = |liveness| FaceMeasurement {
        id: "poster".into(),
        liveness,
        ..at(Point3::new(1.0, 0.0, 2.0), ROBOT)
    };
    let mut stage = Stage::default();
    assert_eq!(stage.hold(2.0, &[poster(Liveness::Unknown)]), [RobotLookStarted]);
    stage.hold(0.4, &[poster(Liveness::Unknown), looking(1.0, ROBOT)]);
    assert_eq!(stage.cameras().looker().unwrap().1.id, "abcde");
    assert_eq!(stage.hold(5.0, &[poster(Liveness::Picture)]), [RobotLookEnded; 2]);
    assert!(
        stage.see(poster(Liveness::Picture)).is_picture() && !social(&stage).contains(&Engaged)
    );

    stage.settings.detect_pictures = false;
    assert_eq!(stage.hold(1.0, &[poster(Liveness::Picture)]), [RobotLookStarted]);
    assert!(stage.see(poster(Liveness::Picture)).engaged);
}

#[test]
fn a_look_at_a_companion_beside_the_robot_is_no_look_at_the_robot() {
    let place = Point3::new(0.15, 0.0, 0.6);
    let companion = FaceMeasurement { id: "other".into(), ..at(place, AWAY) };
    assert_eq!(Stage::default().hold(1.0, &[looking(2.0, place)]), [RobotLookStarted]);
    let mut stage = Stage::default();
    assert_eq!(stage.hold(1.0, &[looking(2.0, place), companion.clone()]), []);
    assert_eq!(
        stage.frame(vec![looking(2.0, place), companion])[0].looking_at_face.as_deref(),
        Some("other")
    );
}

#[test]
fn a_wait_for_a_face_that_has_gone_ends_and_says_so() {
    let mut stage = Stage::with_cups(&[0.0]);
    stage.hold(1.0, &[looking(1.0, AWAY)]);
    let request = PickRequest {
        face: "abcde".into(),
        targets: Vec::new(),
        deadline: f64::INFINITY,
        end_if_ambiguous: false,
    };
    let (mut wait, settings, left) = (PickWait::new(request), stage.settings.clone(), stage.time);
    let ended = (0..100).find_map(|_| {
        stage.frame(Vec::new());
        let clock = stage.time;
        let PickProgress::Failed(cause) = wait.step(&stage.cameras(), Some(0), clock, &settings)
        else {
            return None;
        };
        Some((cause, clock - left))
    });
    assert!(ended.is_some_and(|(cause, seconds)| cause.contains("has left") && seconds > 2.0));
}
