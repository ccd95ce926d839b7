//! Looks, picks and their events.

use std::collections::HashMap;

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector3};
use prap_gaze::attention::EventKind::*;
use prap_gaze::attention::{Event, Eyes, FaceMeasurement};
use prap_gaze::geometry::Shape;
use rand::prelude::*;

use crate::stage::*;

#[test]
fn a_look_at_the_robot_needs_its_dwell_and_its_release() {
    let mut stage = Stage::default();
    assert_eq!(stage.hold(0.2, &[looking(1.0, ROBOT)]), []);
    assert_eq!(stage.hold(0.5, &[looking(1.0, AWAY)]), []);
    assert_eq!(stage.hold(10.0 * FRAME, &[looking(1.0, ROBOT)]), [RobotLookStarted]);
    assert!((0.25..0.25 + FRAME).contains(&stage.events[0].duration));
    assert_eq!(stage.hold(0.3, &[looking(1.0, AWAY)]), []);
    assert_eq!(stage.hold(1.0, &[looking(1.0, ROBOT)]), []);
    assert_eq!(stage.hold(0.5, &[]), [RobotLookEnded]);
}

#[test]
fn an_ended_look_has_its_true_length() {
    let mut stage = Stage::with_cups(&[0.0]);
    for at in [AWAY, ROBOT, on_table(0.0), AWAY] {
        stage.hold(1.0, &[looking(1.0, at)]);
    }
    let ends =
        stage.events.iter().filter(|event| matches!(event.kind, RobotLookEnded | ObjectLookEnded));
    let frames: Vec<_> = ends.map(|event| (event.duration / FRAME).round()).collect();
    assert_eq!(frames, [29.0; 2]);
}

#[test]
fn somebody_right_at_a_limit_does_not_flicker() {
    let mut stage = Stage::default();
    assert_eq!(stage.hold(1.0, &[looking(2.52, ROBOT)]), []);
    assert_eq!(stage.hold(1.0, &[looking(2.48, ROBOT)]), [RobotLookStarted]);
    assert_eq!(stage.hold(1.0, &[looking(2.52, ROBOT)]), []);
    assert_eq!(stage.hold(1.0, &[looking(2.7, ROBOT)]), [RobotLookEnded]);

    let mut reported = |distance| !stage.frame(vec![looking(distance, AWAY)]).is_empty();
    assert_eq!(
        [3.98, 4.02, 4.3, 4.02, 3.98, 0.1].map(&mut reported),
        [true, true, false, false, true, false]
    );
}

#[test]
fn the_looker_is_who_has_looked_longest() {
    let mut stage = Stage::default();
    let origin = Point3::new(1.0, 0.0, 1.5);
    let early = FaceMeasurement {
        id: "zzzzz".into(),
        origin,
        ray: ray(ROBOT - origin),
        ..Default::default()
    };
    stage.hold(1.0, &[looking(1.0, AWAY), early.clone()]);
    stage.hold(1.0, &[looking(1.0, ROBOT), early.clone()]);
    assert_eq!(stage.cameras().looker().unwrap().1.eyes, early.origin);
}

#[test]
fn one_long_look_picks_once_and_the_next_object_takes_over() {
    let mut stage = Stage::with_cups(&[0.0, 0.25]);
    assert_eq!(stage.hold(5.0, &[looking(1.0, on_table(0.0))]), [ObjectLookStarted, ObjectPicked]);
    assert_eq!(
        stage.hold(1.0, &[looking(1.0, on_table(0.25))]),
        [ObjectLookEnded, ObjectLookStarted, ObjectPicked]
    );
    assert_eq!(stage.events[1].target.as_deref(), Some("cup0"));
    assert_eq!(stage.events[4].target.as_deref(), Some("cup1"));
    stage.put([]);
    assert_eq!(stage.hold(0.4, &[looking(1.0, on_table(0.25))]), [ObjectLookEnded]);
}

#[test]
fn objects_that_cannot_be_told_apart_are_not_guessed() {
    let mut stage = Stage::with_cups(&[0.0, 0.05, 0.5]);
    assert_eq!(
        stage.hold(5.0, &[looking(1.0, on_table(0.01))]),
        [ObjectLookStarted, PickAmbiguous]
    );
    assert_eq!(stage.events[1].candidates, ["cup0", "cup1"]);
}

#[test]
fn a_sweep_picks_nothing() {
    let mut stage = Stage::with_cups(&[0.0]);
    let sweep = (-50..50)
        .flat_map(|step| stage.hold(FRAME, &[looking(1.0, on_table(f64::from(step) * 0.01))]));
    assert_eq!(sweep.collect::<Vec<_>>(), [ObjectLookStarted, ObjectLookEnded]);
}

#[test]
fn a_sweep_that_turns_around_on_an_object_picks_nothing() {
    let mut stage = Stage::with_cups(&[0.0]);
    for step in -30..30 {
        stage.hold(FRAME, &[looking(1.0, on_table(0.04 - f64::from(step).abs() * 0.008))]);
    }
    assert_eq!(
        stage.events.iter().map(|event| event.kind).collect::<Vec<_>>(),
        [ObjectLookStarted, ObjectLookEnded]
    );
}

#[test]
fn eyes_that_roam_over_an_object_pick_it() {
    let mut random = StdRng::seed_from_u64(9);
    for _ in 0..50 {
        let mut stage = Stage::with_cups(&[-0.25, 0.0, 0.25]);
        for _ in 0..4 {
            stage.hold(0.37, &[looking(1.0, on_table(random.random_range(-0.025..0.025)))]);
        }
        let pick = stage.events.iter().find(|event| event.kind == ObjectPicked);
        assert_eq!(pick.and_then(|pick| pick.target.as_deref()), Some("cup1"));
    }
}

#[test]
fn looking_away_and_back_or_a_gap_in_the_frames_is_no_dwell() {
    let (mut stage, at_cup) = (Stage::with_cups(&[0.0]), [looking(1.0, on_table(0.0))]);
    stage.hold(0.5, &at_cup);
    stage.hold(0.15, &[looking(1.0, on_table(0.25))]);
    stage.hold(0.5, &at_cup);
    stage.hold(1.0, &[looking(1.0, AWAY)]);
    for frames in [2.0, 12.0] {
        stage.hold(frames * FRAME, &at_cup);
        stage.time += 0.9;
        stage.hold(FRAME, &at_cup);
        stage.hold(1.0, &[looking(1.0, AWAY)]);
    }
    assert!(stage.events.iter().all(|event| event.kind != ObjectPicked), "{:?}", stage.events);
}

#[test]
fn a_slow_camera_and_one_that_loses_every_second_frame_still_pick() {
    for (interval, lost) in [(0.5, false), (0.2, false), (1.0 / 15.0, true)] {
        let mut stage = Stage::with_cups(&[0.0]);
        for frame in 0..if lost { 16 } else { 6 } {
            stage.frame(Vec::from_iter(
                (!lost || frame % 2 == 0).then(|| looking(1.0, on_table(0.0))),
            ));
            stage.time += interval - FRAME;
        }
        assert_eq!(stage.events.last().map(|event| event.kind), Some(ObjectPicked), "{interval}");
    }
}

#[test]
fn eyes_that_follow_a_moving_object_pick_it() {
    let mut stage = Stage::default();
    for x in (-20..20).map(|step| f64::from(step) * 0.01) {
        stage.put([target("cup", on_table(x), CUP), target("plate", on_table(x + 0.3), CUP)]);
        stage.hold(FRAME, &[looking(1.0, on_table(x))]);
    }
    assert_eq!(
        (stage.events[1].kind, stage.events[1].target.as_deref()),
        (ObjectPicked, Some("cup"))
    );
}

#[test]
fn a_large_object_is_picked_anywhere_and_hides_what_is_behind_it() {
    let screen = Shape::Box { size: Vector3::new(0.6, 0.2, 0.02) };
    let beyond = |point: Point3<f64>| point + (point - Point3::new(0.0, 0.0, 1.0)) * 0.5;
    let mut stage = Stage::default();
    stage.put([target("screen", on_table(0.0), screen), target("cup", beyond(on_table(0.2)), CUP)]);
    assert_eq!(stage.hold(1.0, &[looking(1.0, on_table(0.2))]), [ObjectLookStarted, ObjectPicked]);
    assert_eq!(stage.events[1].target.as_deref(), Some("screen"));

    let bowl = Shape::Sphere { radius: 0.07 };
    stage = Stage::default();
    stage.put([target("bowl", on_table(0.0), bowl), target("egg", on_table(0.0), CUP)]);
    assert_eq!(stage.hold(1.0, &[looking(1.0, on_table(0.0))]), [ObjectLookStarted, PickAmbiguous]);
}

#[test]
fn probabilities_add_up_in_any_scene() {
    let mut random = StdRng::seed_from_u64(6);
    let mut vector = |low: f64, high: f64| Vector3::from_fn(|_, _| random.random_range(low..high));
    let (names, mut stage): (Vec<_>, _) =
        ((0..30).map(|n| n.to_string()).collect(), Stage::default());
    for _ in 0..100 {
        let things = names.iter().enumerate().map(|(index, name)| {
            let size = vector(-0.1, 0.6).map(|side| side.max(0.0));
            let shape =
                if index % 2 == 0 { Shape::Box { size } } else { Shape::Sphere { radius: size.x } };
            target(name, vector(-1.0, 1.5).into(), shape)
        });
        stage.put(things);
        let face = stage.see(looking(1.0, vector(-1.0, 1.5).into()));
        let mut all: Vec<_> = face.target_probabilities.iter().map(|(_, p)| *p).collect();
        all.extend([face.robot_probability, face.nothing_probability]);
        assert!(all.iter().all(|p| (0.0..=1.0).contains(p)), "{all:?}");
        assert!((all.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn the_filter_is_steady_and_follows_a_glance_within_two_frames_on_a_panning_camera() {
    let (mut random, mut stage) = (StdRng::seed_from_u64(7), Stage::default());
    let (mut raw, mut filtered) = (0.0, 0.0);
    for frame in 0..600 {
        let truth = looking(1.0, on_table(if frame / 30 % 2 == 0 { 0.0 } else { 0.12 }))
            .ray
            .unwrap()
            .direction;
        let noisy =
            (truth + Vector3::from_fn(|_, _| random.random_range(-0.025..0.025))).normalize();
        let pan = UnitQuaternion::from_euler_angles(0.0, (f64::from(frame) / 20.0).sin(), 0.0);
        stage.move_camera(Isometry3::from_parts(Default::default(), pan));
        let face = FaceMeasurement { ray: ray(pan.inverse() * noisy), ..looking(1.0, ROBOT) };
        let error = (pan * stage.see(face).ray.unwrap().direction).angle(&truth);
        assert!(frame % 30 == 0 || error.to_degrees() < 2.5, "frame {frame} is {error} off");
        if frame % 30 > 10 {
            (raw, filtered) = (raw + noisy.angle(&truth), filtered + error);
        }
    }
    assert!(filtered < 0.45 * raw, "{filtered} against {raw}");
}

#[test]
fn the_pick_distances_are_kept() {
    for (face_limit, object_limit, picks) in
        [(1.1, 0.7, true), (0.9, 0.7, false), (1.1, 0.6, false)]
    {
        let mut stage = Stage::with_cups(&[0.0]);
        (stage.settings.pick_max_face_distance, stage.settings.pick_max_distance) =
            (face_limit, object_limit);
        assert_eq!(stage.hold(2.0, &[looking(1.0, on_table(0.0))]).contains(&ObjectPicked), picks);
    }
}

#[test]
fn whatever_happens_events_come_in_pairs() {
    let mut picks = 0;
    for seed in 0..40 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut stage = Stage::with_cups(&[-0.3, 0.0, 0.06, 0.3]);
        (stage.settings.pick_dwell, stage.settings.pick_release) =
            (random.random_range(0.0..1.0), random.random_range(0.0..1.0));
        for _ in 0..100 {
            let mut faces = Vec::new();
            for id in ["aaaaa", "bbbbb", "ccccc"].into_iter().take(random.random_range(0..4)) {
                let at = [ROBOT, AWAY, on_table(random.random_range(-0.4..0.4))]
                    [random.random_range(0..3)];
                let face = looking(
                    random.random_range(0.1..3.0),
                    at + Vector3::y() * random.random_range(-0.05..0.05),
                );
                let eyes = *[Eyes::Open, Eyes::Open, Eyes::Lowered, Eyes::Closed]
                    .choose(&mut random)
                    .unwrap();
                faces.push(FaceMeasurement {
                    eyes,
                    id: id.into(),
                    ray: face.ray.filter(|_| eyes != Eyes::Closed),
                    ..face
                });
            }
            stage.hold(random.random_range(0.0..1.5), &faces);
            if random.random_bool(0.05) {
                stage.time += random.random_range(-5.0..5.0);
            }
        }
        stage.events.append(&mut stage.social_events);
        stage.events.extend(stage.camera.people.end_all());

        // For each face, what has started and not ended, and whether a look has picked.
        let mut open = HashMap::new();
        for Event { kind, face, target, duration, probability, .. } in &stage.events {
            let family = match kind {
                RobotLookStarted | RobotLookEnded => "robot",
                FaceArrived | FaceLeft => "presence",
                Engaged | Disengaged => "engagement",
                _ => "object",
            };
            let key = (face, family);
            assert!(*duration >= 0.0 && (0.0..=1.0).contains(probability));
            match kind {
                RobotLookStarted | ObjectLookStarted | FaceArrived | Engaged => {
                    assert_eq!(open.insert(key, (target, false)), None)
                }
                RobotLookEnded | ObjectLookEnded | FaceLeft | Disengaged => {
                    assert_eq!(open.remove(&key).unwrap().0, target)
                }
                PickAmbiguous => assert!(!open[&key].1),
                ObjectPicked => {
                    assert_eq!(open.insert(key, (target, true)), Some((target, false)));
                    picks += 1;
                }
            }
        }
        assert!(open.is_empty());
    }
    assert!(picks > 50, "only {picks} picks were exercised");
}
