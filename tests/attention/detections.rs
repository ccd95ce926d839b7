//! Boxes as detectors give them: without ids, in any order, flickering, and then stopping.

use std::collections::BTreeMap;

use nalgebra::Isometry3;
use prap_gaze::attention::{Detection, DetectionTracker};
use prap_gaze::geometry::Header;
use rand::prelude::*;

use crate::stage::*;

#[derive(Default)]
struct Detector {
    stage: Stage,
    tracker: DetectionTracker,
}

impl Detector {
    /// Sends boxes, each with its id, class and x, and returns the targets' x by name.
    fn send(&mut self, boxes: &[(&str, &str, f64)]) -> BTreeMap<String, f64> {
        let Stage { time, tf, settings, camera, .. } = &mut self.stage;
        let detection = |&(id, class, x): &(&str, &str, f64)| Detection {
            id: id.into(),
            class: class.into(),
            header: Header { frame_id: "camera".into(), stamp: *time },
            pose: on_table(x).into(),
            shape: CUP,
        };
        let set = self.tracker.update(boxes.iter().map(detection).collect(), *time, tf, settings);
        camera.targets.replace(set.expect("the boxes are valid"));
        self.after(0.1)
    }

    fn after(&mut self, seconds: f64) -> BTreeMap<String, f64> {
        self.stage.time += seconds - FRAME;
        self.stage.frame(Vec::new());
        let targets = self.stage.camera.latest.scene.targets.iter();
        targets.map(|target| (target.name.clone(), target.centre().x)).collect()
    }
}

#[test]
fn objects_keep_their_names_through_any_order_and_flicker() {
    let (mut random, mut detector) = (StdRng::seed_from_u64(11), Detector::default());
    let places = [("cup", -0.1), ("cup_2", 0.0), ("cup_3", 0.25)];
    detector.send(&places.map(|(_, x)| ("", "cup", x)));
    for message in 0..300 {
        let mut boxes = Vec::new();
        for (_, x) in places {
            let class = if random.random_bool(0.1) { "mug" } else { "cup" };
            if message % 8 == 0 || random.random_bool(0.7) {
                boxes.push(("", class, x + random.random_range(-0.01..0.01)));
            }
        }
        boxes.shuffle(&mut random);
        let targets = detector.send(&boxes);
        assert_eq!(targets.len(), 3, "{targets:?}");
        assert!(places.iter().all(|(name, x)| (targets[*name] - x).abs() < 0.011), "{targets:?}");
    }
}

#[test]
fn an_object_that_is_taken_away_goes_and_gets_its_name_back_at_its_place() {
    let (mut detector, [left, right]) =
        (Detector::default(), [("", "cup", -0.2), ("", "cup", 0.2)]);
    detector.send(&[left, right]);
    let targets = (0..15).map(|_| detector.send(&[])).last().unwrap();
    assert!(targets.is_empty());
    assert_eq!(detector.send(&[right]), [("cup_2".into(), 0.2)].into());
    assert_eq!(detector.send(&[right, ("", "cup", 0.6)])["cup"], 0.6);
}

#[test]
fn an_id_is_its_name_wherever_it_goes() {
    let mut detector = Detector::default();
    detector.send(&[("a", "cup", -0.2), ("b", "cup", 0.2)]);
    let targets = detector.send(&[("a", "cup", 0.2), ("b", "cup", -0.2), ("", "", 0.5)]);
    assert_eq!(targets, [("a".into(), 0.2), ("b".into(), -0.2), ("object".into(), 0.5)].into());
}

#[test]
fn places_are_compared_in_the_fixed_frame() {
    let mut detector = Detector::default();
    detector.stage.move_camera(Isometry3::identity());
    detector.send(&[("", "cup", 0.0), ("", "cup", 0.3)]);
    detector.stage.move_camera(Isometry3::translation(0.3, 0.0, 0.0));
    detector.send(&[("", "cup", 0.0), ("", "cup", -0.3)]);
    let targets = detector.after(0.5);
    assert!(targets.len() == 2 && targets["cup_2"].abs() < 1e-9, "{targets:?}");
}

#[test]
fn objects_go_with_their_detector_but_not_between_the_messages_of_a_slow_one() {
    let (mut detector, cup) = (Detector::default(), [("", "cup", 0.0)]);
    detector.send(&cup);
    assert_eq!(detector.after(2.5).len(), 1);
    assert!(detector.after(0.5).is_empty());
    detector.after(2.0);
    detector.send(&cup);
    assert_eq!(detector.after(5.0).len(), 1);
    assert!(detector.after(10.0).is_empty());
    detector.stage.settings.detections_timeout = 0.0;
    detector.send(&cup);
    assert_eq!(detector.after(1000.0).len(), 1);
}
