//! Waiting for a pick, "which one?" and taking a calibration look.

use anyhow::Result;
use prap_gaze::attention::planner::{
    Calibrating, CalibrationRequest, PickProgress, PickRequest, PickWait, TakenLook, TargetQuery,
};
use prap_gaze::attention::{Eyes, FaceMeasurement, NoPick};

use crate::stage::*;

fn request(stage: &Stage, targets: &[&str]) -> PickRequest {
    let targets = targets.iter().map(|name| (*name).to_owned()).collect();
    PickRequest {
        face: String::new(),
        targets,
        deadline: stage.time + 3.0,
        end_if_ambiguous: false,
    }
}

/// Shows the faces until the wait is over. Returns how it ended, and after how many seconds.
fn wait(stage: &mut Stage, request: PickRequest, faces: &[FaceMeasurement]) -> (PickProgress, f64) {
    let (mut wait, start, settings) = (PickWait::new(request), stage.time, stage.settings.clone());
    loop {
        stage.hold(FRAME, faces);
        let clock = stage.time;
        match wait.step(&stage.cameras(), Some(0), clock, &settings) {
            PickProgress::Waiting => {}
            progress => return (progress, clock - start),
        }
    }
}

fn picked(progress: &PickProgress) -> Option<(&str, &str)> {
    let PickProgress::Picked { face, target, .. } = progress else { return None };
    Some((face, &target.name))
}

#[test]
fn only_the_asked_face_picks_and_only_what_is_offered() {
    let other = FaceMeasurement { id: "other".into(), ..looking(1.0, on_table(0.3)) };
    let faces = [looking(1.0, on_table(0.0)), other];
    for (face, offered, expected) in [
        ("", "cup1", Some(("other", "cup1"))),
        ("abcde", "cup0", Some(("abcde", "cup0"))),
        ("abcde", "cup1", None),
    ] {
        let mut stage = Stage::with_cups(&[0.0, 0.3]);
        let request = PickRequest { face: face.into(), ..request(&stage, &[offered]) };
        let (progress, _) = wait(&mut stage, request, &faces);
        assert_eq!(picked(&progress), expected);
        assert!(expected.is_some() || progress == PickProgress::TimedOut);
    }
}

#[test]
fn a_look_that_picked_before_the_request_counts_after_another_dwell() {
    let (mut stage, faces) = (Stage::with_cups(&[0.0]), [looking(1.0, on_table(0.0))]);
    stage.hold(2.0, &faces);
    let request = request(&stage, &[]);
    let (progress, seconds) = wait(&mut stage, request, &faces);
    assert!(picked(&progress).is_some() && (0.8..0.9).contains(&seconds), "{seconds}");
}

#[test]
fn a_wait_ends_early_for_unknown_targets_and_if_asked_for_an_ambiguous_look() {
    let (mut stage, faces) = (Stage::with_cups(&[0.0, 0.05]), [looking(1.0, on_table(0.02))]);
    let asking = PickRequest { end_if_ambiguous: true, ..request(&stage, &[]) };
    assert_eq!(wait(&mut stage, asking, &faces).0, PickProgress::Ambiguous);
    let unknown = request(&stage, &["cake"]);
    let (progress, seconds) = wait(&mut stage, unknown, &faces);
    assert!(
        matches!(progress, PickProgress::Failed(cause) if cause.contains("cake")) && seconds < 1.2
    );
}

#[test]
fn a_pick_that_does_not_come_has_its_reason() {
    type Faces = fn(u32) -> Option<FaceMeasurement>;
    let cases: [(Faces, NoPick); 9] = [
        (|_| None, NoPick::NoFace),
        (|_| Some(with_eyes(Eyes::Hidden)), NoPick::EyesHidden),
        (|_| Some(with_eyes(Eyes::Closed)), NoPick::EyesClosed),
        (|_| Some(looking(3.0, on_table(0.0))), NoPick::FaceTooFar),
        (|_| Some(looking(1.0, ROBOT)), NoPick::AtRobot),
        (|_| Some(looking(1.0, AWAY)), NoPick::AtNoTarget),
        (|frame| Some(looking(1.0, on_table(f64::from(frame / 9 % 3) * 0.2))), NoPick::NoRest),
        (|_| Some(looking(1.0, on_table(-0.4))), NoPick::NotOffered),
        (|_| Some(looking(1.0, on_table(0.42))), NoPick::Ambiguous),
    ];
    for (faces, reason) in cases {
        let mut stage = Stage::with_cups(&[0.0, 0.4, 0.45, -0.4]);
        let (mut wait, settings) =
            (PickWait::new(request(&stage, &["cup0", "cup1"])), stage.settings.clone());
        for frame in 0..90 {
            stage.frame(Vec::from_iter(faces(frame)));
            assert_eq!(wait.step(&stage.cameras(), Some(0), 0.0, &settings), PickProgress::Waiting);
        }
        assert_eq!(wait.main_reason(), reason);
        stage.camera.interrupt();
        assert_eq!(wait.step(&stage.cameras(), None, f64::MAX, &settings), PickProgress::TimedOut);
        assert_eq!(wait.main_reason(), NoPick::NoImages);
    }
}

#[test]
fn a_look_beside_the_targets_means_none_of_them_and_one_at_the_robot_tells_nothing() {
    for cups in [&[0.0][..], &[0.0, -0.25, -0.5]] {
        let none_after = |at| {
            let mut stage = Stage::with_cups(cups);
            stage.hold(1.2, &[looking(1.0, at)]);
            TargetQuery::default().resolve(&stage.cameras()).unwrap().none_probability
        };
        assert!(none_after(on_table(0.35)) > 0.95);
        assert!(none_after(on_table(0.0)) < 0.03);
        assert!((0.1..0.6).contains(&none_after(ROBOT)));
    }
}

#[test]
fn which_one_takes_a_glance_and_the_words_but_no_bystander() {
    let mut stage = Stage::with_cups(&[-0.3, 0.0, 0.3]);
    let bystander = FaceMeasurement { id: "other".into(), ..looking(1.0, on_table(0.3)) };
    let (began, confidence) = (stage.time, stage.settings.pick_confidence);
    for (seconds, at) in [(1.0, ROBOT), (0.3, on_table(-0.3)), (2.0, ROBOT)] {
        stage.hold(seconds, &[looking(1.0, at), bystander.clone()]);
    }
    let mut ask = |start: f64, face: &str, named: &[&str]| {
        let priors = named.iter().map(|name| ((*name).to_owned(), 7.0)).collect();
        let query = TargetQuery {
            start: Some(began + start),
            face: face.into(),
            priors,
            ..Default::default()
        };
        let (name, probability) = query.resolve(&stage.cameras()).unwrap().candidates.remove(0);
        (probability >= confidence).then_some(name)
    };
    assert_eq!(ask(0.0, "abcde", &[]).as_deref(), Some("cup0"));
    assert_eq!(ask(0.0, "", &[]), None);
    assert_eq!(ask(0.0, "", &["cup0", "cup1"]).as_deref(), Some("cup0"));
    assert_eq!(ask(2.0, "abcde", &[]), None);
    assert_eq!(ask(2.0, "abcde", &["cup1"]).as_deref(), Some("cup1"));
}

/// Shows the faces of each frame until the look at `cup0` is taken or refused.
fn calibrate(stage: &mut Stage, faces: impl Fn(u32) -> Vec<FaceMeasurement>) -> Result<TakenLook> {
    let mut task = Calibrating::new(
        CalibrationRequest { target: "cup0".into(), ..Default::default() },
        0,
        stage.time,
    );
    let settings = stage.settings.clone();
    let step = |frame| {
        stage.frame(faces(frame));
        let clock = stage.time;
        task.step(&mut stage.cameras(), Some(0), clock, &settings).transpose()
    };
    (0..100).find_map(step).expect("it ends within its timeout")
}

#[test]
fn a_calibration_look_corrects_the_face_or_is_refused_with_its_cause() {
    let mut stage = Stage::with_cups(&[0.0]);
    let beside = looking(1.0, on_table(0.04));
    let refusal = |result: Result<TakenLook>| result.unwrap_err().to_string();
    assert!(refusal(calibrate(&mut stage, |_| Vec::new())).contains("no face"));
    let sweep = |frame| vec![looking(1.0, on_table(f64::from(frame % 20) * 0.03 - 0.3))];
    assert!(refusal(calibrate(&mut stage, sweep)).contains("did not rest"));
    assert!(!stage.see(beside.clone()).calibrated);

    let look = calibrate(&mut stage, |_| vec![beside.clone()]).unwrap();
    assert!(look.looks == 1 && (3.0..5.0).contains(&look.miss_deg), "{look:?}");
    stage.hold(0.5, std::slice::from_ref(&beside));
    let miss = |face: &FaceMeasurement, direction: nalgebra::Vector3<f64>| {
        direction.angle(&(on_table(0.0) - face.origin))
    };
    let corrected = stage.see(beside.clone()).ray.unwrap().direction;
    assert!(miss(&beside, corrected) < 0.5 * miss(&beside, beside.ray.unwrap().direction));
}

#[test]
fn a_look_in_the_past_calibrates_against_where_its_target_was_then() {
    let mut stage = Stage::with_cups(&[0.0]);
    let (began, settings) = (stage.time, stage.settings.clone());
    stage.hold(1.0, &[looking(1.0, on_table(0.04))]);
    stage.put([]);
    stage.hold(5.0, &[looking(1.0, ROBOT)]);
    let mut calibrate = |start: f64, end: f64, target: &str| {
        let (start, end, target) = (Some(began + start), Some(began + end), target.into());
        let request = CalibrationRequest { face: String::new(), target, start, end };
        let taken =
            Calibrating::new(request, 0, 0.0).step(&mut stage.cameras(), None, 0.0, &settings);
        taken.map(|look| look.expect("it needs no new frame")).map_err(|error| error.to_string())
    };
    assert!(calibrate(-40.0, -39.0, "cup0").unwrap_err().contains("kept for 30 s"));
    assert!(calibrate(-5.0, -4.0, "cup0").unwrap_err().contains("only 0 frames"));
    assert!(calibrate(0.5, 1.5, "cup0").unwrap_err().contains("did not rest"));
    assert!(calibrate(0.0, 0.9, "").unwrap_err().contains("too far"));
    let look = calibrate(0.0, 0.9, "cup0").unwrap();
    assert!(look.looks == 1 && (3.0..5.0).contains(&look.miss_deg), "{look:?}");
    assert_eq!(calibrate(2.0, 3.0, "").unwrap().looks, 2);
}

#[test]
fn without_images_a_calibration_look_is_given_up() {
    let mut stage = Stage::default();
    let (start, settings) = (stage.time, stage.settings.clone());
    let mut task = Calibrating::new(CalibrationRequest::default(), 0, start);
    assert!(task.step(&mut stage.cameras(), None, start + 0.9, &settings).unwrap().is_none());
    let error = task.step(&mut stage.cameras(), None, start + 1.1, &settings).unwrap_err();
    assert_eq!(error.to_string(), "no images arrive");
}
