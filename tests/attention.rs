//! Event logic, driven with made-up rays.

use std::collections::HashMap;

use nalgebra::{Point3, Vector3};
use prap_gaze::attention::{Attention, Shape, Target, Targets};
use prap_gaze::report::EventKind::{self, *};
use prap_gaze::report::{Event, FaceReport};
use prap_gaze::settings::Settings;
use rand::prelude::*;

const FRAME: f64 = 1.0 / 30.0;
const ROBOT: Point3<f64> = Point3::new(0.0, 0.0, 0.0);
const AWAY: Point3<f64> = Point3::new(2.0, -1.0, 0.0);

fn on_table(x: f64) -> Point3<f64> {
    Point3::new(x, 0.45, 0.5)
}

fn looking(distance: f64, at: Point3<f64>) -> FaceReport {
    let origin = Point3::new(0.0, 0.0, distance);
    FaceReport {
        id: "abcde".into(),
        origin,
        direction: Some((at - origin).normalize()),
        sigma_deg: Some(4.0),
        ..Default::default()
    }
}

#[derive(Default)]
struct Stage {
    attention: Attention,
    settings: Settings,
    targets: Targets,
    time: f64,
    events: Vec<Event>,
}

impl Stage {
    fn with_cups(xs: &[f64]) -> Self {
        let cup = |(index, x): (usize, &f64)| {
            Ok(Target {
                name: format!("cup{index}"),
                camera_from_target: on_table(*x).into(),
                shape: Shape::Sphere { radius: 0.02 },
            })
        };
        Self {
            targets: Targets::new(xs.iter().enumerate().map(cup)).expect("cups are valid"),
            ..Default::default()
        }
    }

    /// Shows the faces for a time, and returns the kinds of the events that this gives.
    fn hold(&mut self, seconds: f64, faces: &[FaceReport]) -> Vec<EventKind> {
        let before = self.events.len();
        for _ in 0..(seconds / FRAME).round() as usize {
            let report =
                self.attention.update(self.time, faces.to_vec(), &self.targets, &self.settings);
            self.events.extend(report.events);
            self.time += FRAME;
        }
        self.events[before..].iter().map(|event| event.kind).collect()
    }
}

#[test]
fn a_look_at_the_robot_needs_its_dwell_and_its_release() {
    let mut stage = Stage::default();
    assert_eq!(stage.hold(0.2, &[looking(1.0, ROBOT)]), []);
    assert_eq!(stage.hold(0.5, &[looking(1.0, AWAY)]), []);
    assert_eq!(stage.hold(0.3, &[looking(1.0, ROBOT)]), [RobotLookStarted]);
    assert!((0.25..0.25 + FRAME).contains(&stage.events[0].duration));
    assert_eq!(stage.hold(0.3, &[looking(1.0, AWAY)]), []);
    assert_eq!(stage.hold(1.0, &[looking(1.0, ROBOT)]), []);
    assert_eq!(stage.hold(0.5, &[]), [RobotLookEnded]);
}

#[test]
fn a_blink_ends_no_look_but_closed_eyes_do() {
    let mut stage = Stage::default();
    stage.settings.robot_release = 0.1;
    let closed = [FaceReport { eyes_closed: true, direction: None, ..looking(1.0, ROBOT) }];
    assert_eq!(stage.hold(1.0, &[looking(1.0, ROBOT)]), [RobotLookStarted]);
    assert_eq!(stage.hold(0.3, &closed), []);
    assert_eq!(stage.hold(0.3, &closed), [RobotLookEnded]);
}

#[test]
fn somebody_right_at_a_limit_does_not_flicker() {
    let mut stage = Stage::default();
    assert_eq!(stage.hold(1.0, &[looking(2.52, ROBOT)]), []);
    assert_eq!(stage.hold(1.0, &[looking(2.48, ROBOT)]), [RobotLookStarted]);
    assert_eq!(stage.hold(1.0, &[looking(2.52, ROBOT)]), []);
    assert_eq!(stage.hold(1.0, &[looking(2.7, ROBOT)]), [RobotLookEnded]);

    let mut reported = |distance| {
        !stage
            .attention
            .update(stage.time, vec![looking(distance, AWAY)], &stage.targets, &stage.settings)
            .faces
            .is_empty()
    };
    assert_eq!(
        [3.98, 4.02, 4.3, 4.02, 3.98, 0.1].map(&mut reported),
        [true, true, false, false, true, false]
    );
}

#[test]
fn the_looker_is_who_has_looked_longest() {
    let mut stage = Stage::default();
    let early = FaceReport { id: "zzzzz".into(), ..looking(2.0, ROBOT) };
    stage.hold(1.0, &[looking(1.0, AWAY), early.clone()]);
    stage.hold(1.0, &[looking(1.0, ROBOT), early.clone()]);
    assert_eq!(stage.attention.looker(), Some(early.origin));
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
    stage.targets = Targets::default();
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
fn a_slow_sweep_picks_nothing() {
    let mut stage = Stage::with_cups(&[0.0]);
    let sweep = (-100..100)
        .flat_map(|step| stage.hold(FRAME, &[looking(1.0, on_table(f64::from(step) * 0.005))]));
    assert_eq!(sweep.collect::<Vec<_>>(), [ObjectLookStarted, ObjectLookEnded]);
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
                faces.push(FaceReport {
                    id: id.into(),
                    direction: face.direction.filter(|_| random.random_bool(0.9)),
                    ..face
                });
            }
            stage.hold(random.random_range(0.0..1.2), &faces);
            if random.random_bool(0.05) {
                stage.time += random.random_range(-5.0..5.0);
            }
        }
        stage.events.extend(stage.attention.end_all());

        // For each face, its look at the robot and at an object, and whether that has picked.
        let mut open = HashMap::new();
        for Event { kind, face, target, duration, probability, .. } in &stage.events {
            let key = (face, matches!(kind, RobotLookStarted | RobotLookEnded));
            assert!(*duration >= 0.0 && (0.0..=1.0).contains(probability));
            match kind {
                RobotLookStarted | ObjectLookStarted => {
                    assert_eq!(open.insert(key, (target, false)), None)
                }
                RobotLookEnded | ObjectLookEnded => {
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
