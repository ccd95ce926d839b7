//! Waiting for a pick, "which one?" and taking a calibration look.

use anyhow::Result;
use prap_gaze::attention::FaceMeasurement;
use prap_gaze::attention::planner::{
    Calibrating, PickProgress, PickRequest, PickWait, TakenLook, TargetQuery,
};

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
        assert!(expected.is_some() || matches!(progress, PickProgress::TimedOut(_)));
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
    let mut task = Calibrating::new(String::new(), "cup0".into(), 0, stage.time);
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
fn without_images_a_calibration_look_is_given_up() {
    let mut stage = Stage::default();
    let (start, settings) = (stage.time, stage.settings.clone());
    let mut task = Calibrating::new(String::new(), String::new(), 0, start);
    assert!(task.step(&mut stage.cameras(), None, start + 0.9, &settings).unwrap().is_none());
    let error = task.step(&mut stage.cameras(), None, start + 1.1, &settings).unwrap_err();
    assert_eq!(error.to_string(), "no images arrive");
}
