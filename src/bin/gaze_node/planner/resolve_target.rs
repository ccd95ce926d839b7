//! The service `gaze/resolve_target`.

use anyhow::{Result, ensure};
use prap_gaze::attention::planner::TargetQuery;
use prap_gaze::geometry::{CameraFrames, Ray, UncertainRay};
use prap_gaze::pipeline::camera_frames;
use r2r::prap_gaze::srv::ResolveTarget::{Request, Response};

use super::Context;
use crate::inputs;
use crate::outputs::messages;
use crate::ros::{geometry, stamp};

const DEFAULT_POINTING_SIGMA_DEG: f64 = 10.0;

pub fn resolve(request: &Request, context: &Context) -> Response {
    answer(request, context).unwrap_or_else(|error| Response {
        outcome: "refused".into(),
        message: format!("{error:#}"),
        ..Default::default()
    })
}

fn answer(request: &Request, context: &Context) -> Result<Response> {
    let (cameras, settings) = (&context.cameras, context.settings);
    let camera = cameras.camera_of(&request.face_id);
    let (latest, first_camera_frame) = (cameras.latest(camera), &cameras.latest(0).header.frame_id);
    let frames = camera_frames(context.tf, &latest.header, (camera, first_camera_frame), settings);
    let query = TargetQuery {
        start: stamp::of(&request.start),
        end: stamp::of(&request.end),
        face: request.face_id.clone(),
        priors: request.priors.iter().map(|p| (p.name.clone(), p.probability.into())).collect(),
        unlisted_prior: request.unlisted_prior.into(),
        pointing: pointing(request, &frames)?,
    };
    let answer = query.resolve(cameras)?;
    let mut response = Response {
        outcome: if answer.none_probability >= settings.pick_confidence {
            "none_of_these"
        } else {
            "ambiguous"
        }
        .into(),
        none_probability: answer.none_probability as f32,
        face_id: answer.face.unwrap_or_default(),
        candidates: answer.candidates.iter().map(messages::probability).collect(),
        ..Default::default()
    };
    if let Some((name, lead)) =
        answer.candidates.first().filter(|(_, lead)| *lead >= settings.pick_confidence)
    {
        response.outcome = "resolved".into();
        response.target_pose =
            context.output_frames[camera].stamped(&latest.scene.targets.named(name)?.pose);
        (response.target, response.probability) = (name.clone(), *lead as f32);
    }
    Ok(response)
}

/// In the frame that the camera has now, like the targets.
fn pointing(request: &Request, frames: &CameraFrames) -> Result<Option<UncertainRay>> {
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
        Some(_) => {
            frames.camera_from_fixed()? * frames.fixed_from(&inputs::header(&origin.header))?
        }
        None => frames.camera_from(&origin.header.frame_id)?,
    };
    let ray = Ray {
        direction: camera_from_ray * direction.normalize(),
        sigma_deg: if sigma > 0.0 { sigma } else { DEFAULT_POINTING_SIGMA_DEG },
    };
    Ok(Some(UncertainRay::round(camera_from_ray * start, &ray)))
}
