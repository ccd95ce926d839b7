//! The service `gaze/resolve_target`.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use prap_gaze::attention::Question;
use prap_gaze::gaze::{Aim, Ray};
use r2r::prap_gaze::srv::ResolveTarget::{Request, Response};

use crate::sight::Latest;
use crate::situation::Situation;
use crate::tf::ImageFrames;
use crate::{geometry, messages, stamp};

const DEFAULT_SPAN: f64 = 1.0;
const DEFAULT_POINTING_SIGMA_DEG: f64 = 10.0;
/// Seconds added on each side, so that an instant between two frames has gaze too.
const MARGIN: f64 = 0.1;

pub fn resolve(request: &Request, now: &Situation) -> Response {
    answer(request, now).unwrap_or_else(|error| Response {
        outcome: "refused".into(),
        message: format!("{error:#}"),
        ..Default::default()
    })
}

fn answer(request: &Request, now: &Situation) -> Result<Response> {
    // One camera's targets and times are the measure; the others add what their faces looked at.
    let camera = now.camera_of(&request.face_id);
    let latest = &now.sights[camera].latest;
    let question = Question {
        span: span(request, latest)?,
        face: Some(request.face_id.clone()).filter(|id| !id.is_empty()),
        priors: request.priors.iter().map(|p| (p.name.clone(), p.probability.into())).collect(),
        unlisted_prior: request.unlisted_prior.into(),
        pointing: pointing(request, &now.frames(camera))?,
    };
    let others = now.sights.iter().enumerate().filter(|(index, _)| *index != camera);
    let others: Vec<_> = others
        .filter_map(|(_, sight)| Some((&sight.attention, span(request, &sight.latest).ok()?)))
        .collect();
    let answer =
        now.sights[camera].attention.resolve(&question, &latest.around.targets, &others)?;
    let mut response = Response {
        outcome: "ambiguous".into(),
        face_id: answer.face.unwrap_or_default(),
        candidates: answer.candidates.iter().map(messages::probability).collect(),
        ..Default::default()
    };
    if let Some((name, lead)) =
        answer.candidates.first().filter(|(_, lead)| *lead >= now.settings.pick_confidence)
    {
        response.outcome = "resolved".into();
        response.target_pose = latest.output.stamped(&latest.around.targets.named(name)?.pose);
        (response.target, response.probability) = (name.clone(), *lead as f32);
    }
    Ok(response)
}

/// On a camera's timeline, which goes on while stamps repeat or are zero.
fn span(request: &Request, latest: &Latest) -> Result<RangeInclusive<f64>> {
    let lead = latest.report.time - stamp::of(&latest.header.stamp).unwrap_or(latest.clock);
    let [start, end] = [&request.start, &request.end].map(|time| Some(stamp::of(time)? + lead));
    ensure!(end.is_some() || latest.is_current, "no images arrive");
    let given = end.is_some();
    let end = end.unwrap_or(latest.report.time);
    let start = start.unwrap_or(end - DEFAULT_SPAN);
    ensure!(start <= end || !given, "the span ends before it starts");
    Ok(start - MARGIN..=end.max(start) + MARGIN)
}

/// In the frame that the camera has now, like the targets.
fn pointing(request: &Request, frames: &ImageFrames) -> Result<Option<Aim>> {
    let (origin, direction) =
        (&request.pointing_origin, geometry::vector(&request.pointing_direction));
    if direction.norm() == 0.0 {
        return Ok(None);
    }
    let (start, sigma) = (geometry::point(&origin.point), f64::from(request.pointing_sigma_deg));
    let finite = start.iter().chain(&direction).all(|value| value.is_finite());
    ensure!(
        finite && (0.0..180.0).contains(&sigma),
        "the pointing ray or its sigma is no number, or out of range"
    );
    let camera_from_ray = match stamp::of(&origin.header.stamp) {
        Some(_) => frames.camera_from_fixed()? * frames.fixed_from(&origin.header)?,
        None => frames.camera_from(&origin.header.frame_id)?,
    };
    let ray = Ray {
        direction: camera_from_ray * direction.normalize(),
        sigma_deg: if sigma > 0.0 { sigma } else { DEFAULT_POINTING_SIGMA_DEG },
    };
    Ok(Some(Aim::round(camera_from_ray * start, &ray)))
}
