//! Where targets are while the camera moves and tf comes and goes.

use nalgebra::{Isometry3, Point3};
use prap_gaze::attention::TargetSet;
use prap_gaze::geometry::Header;

use crate::stage::*;

/// Targets at the origins of these frames, with these stamps.
fn give(stage: &mut Stage, headers: &[(&str, f64)], lifetime: f64) {
    let given = headers.iter().enumerate().map(|(index, (frame, stamp))| {
        let header = Header { frame_id: (*frame).into(), stamp: *stamp };
        (target(&index.to_string(), Point3::origin(), CUP), header)
    });
    let set = TargetSet::new(given.collect(), stage.time + lifetime).expect("they are valid");
    stage.camera.targets.replace(set);
}

/// The targets' x in the next frame, which the camera takes at this x in `odom`.
fn seen_from(stage: &mut Stage, x: f64) -> Vec<f64> {
    stage.move_camera(Isometry3::translation(x, 0.0, 0.0));
    stage.frame(Vec::new());
    let targets = stage.camera.latest.scene.targets.iter();
    targets.map(|target| (target.centre().x * 1e6).round() / 1e6).collect()
}

#[test]
fn a_stamped_target_stays_put_and_an_unstamped_one_follows_its_frame() {
    let mut stage = Stage::default();
    let now = stage.time;
    give(&mut stage, &[("camera", now), ("camera", 0.0), ("", 0.0), ("odom", 0.0)], 60.0);
    assert_eq!(seen_from(&mut stage, 1.0), [0.0, 0.0, 0.0, -1.0]);
    stage.time += 20.0;
    assert_eq!(seen_from(&mut stage, 3.0), [-2.0, 0.0, 0.0, -3.0]);
    assert!(stage.warnings.is_empty());
}

#[test]
fn new_targets_wait_for_tf_and_keep_their_place_when_it_stops() {
    let mut stage = Stage::default();
    give(&mut stage, &[("odom", 0.0)], 60.0);
    assert_eq!(seen_from(&mut stage, 1.0), [-1.0]);
    give(&mut stage, &[("odom", 0.0), ("tray", 0.0)], 60.0);
    assert_eq!(seen_from(&mut stage, 1.0), [-1.0]);
    assert!(stage.warnings[0].contains("wait for tf") && stage.warnings[0].contains("tray"));

    stage
        .tf
        .insert("odom", "tray", Some(stage.time), Isometry3::translation(5.0, 0.0, 0.0))
        .unwrap();
    assert_eq!(seen_from(&mut stage, 1.0), [-1.0, 4.0]);
    stage.time += 5.0;
    assert_eq!(seen_from(&mut stage, 2.0), [-2.0, 3.0]);
}

#[test]
fn targets_go_when_they_expire_or_the_camera_has_no_place() {
    let mut stage = Stage::default();
    give(&mut stage, &[("odom", 0.0), ("camera", 0.0)], 10.0);
    assert_eq!(seen_from(&mut stage, 1.0).len(), 2);
    stage.time += 5.0;
    stage.frame(Vec::new());
    assert!(stage.camera.latest.scene.targets.is_empty());
    assert!(stage.warnings.iter().any(|warning| warning.contains("nothing can be picked")));
    assert_eq!(seen_from(&mut stage, 1.0).len(), 2);
    stage.time += 5.0;
    assert!(seen_from(&mut stage, 1.0).is_empty() && stage.warnings.is_empty());
}

/// The first target's x in the next frame.
fn next_x(stage: &mut Stage) -> f64 {
    stage.frame(Vec::new());
    (stage.camera.latest.scene.targets[0].centre().x * 1e6).round() / 1e6
}

fn place(stage: &mut Stage, [parent, child]: [&str; 2], time: f64, x: f64) {
    let pose = Isometry3::translation(x, 0.0, 0.0);
    stage.tf.insert(parent, child, Some(time), pose).expect("it is finite");
}

#[test]
fn a_target_in_map_stays_put_in_map_when_localisation_jumps() {
    let mut stage = Stage::default();
    let now = stage.time;
    give(&mut stage, &[("map", now)], 60.0);
    for (time, jump) in [(now, 0.0), (now + 1.0, 0.5), (now + 20.0, 2.0)] {
        stage.time = time;
        place(&mut stage, ["map", "odom"], time, jump);
        place(&mut stage, ["odom", "camera"], time, 1.0);
        assert_eq!(next_x(&mut stage), -1.0 - jump);
    }
}

#[test]
fn a_target_that_was_placed_with_late_tf_is_warned_of_and_then_corrected() {
    let mut stage = Stage::default();
    let now = stage.time;
    place(&mut stage, ["odom", "camera"], now - 1.0, 0.0);
    give(&mut stage, &[("camera", now)], 60.0);
    assert_eq!(next_x(&mut stage), 0.0);
    assert!(stage.warnings[0].contains("out of date"));

    stage.time = now + 1.0;
    place(&mut stage, ["odom", "camera"], now, 1.0);
    place(&mut stage, ["odom", "camera"], now + 1.0, 2.0);
    assert_eq!(next_x(&mut stage), -1.0);
    assert!(stage.warnings.is_empty());
}

#[test]
fn a_target_that_came_before_the_first_odometry_does_not_ride_with_the_camera() {
    let mut stage = Stage::default();
    let now = stage.time;
    give(&mut stage, &[("camera", now)], 60.0);
    assert_eq!(next_x(&mut stage), 0.0);
    stage.time = now + 1.0;
    place(&mut stage, ["odom", "camera"], now + 0.1, 0.0);
    place(&mut stage, ["odom", "camera"], now + 1.0, 2.0);
    assert_eq!(next_x(&mut stage), -2.0);
}
