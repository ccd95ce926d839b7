//! From a face to a gaze ray: normalise, run P-RAP, turn the answer back into the camera's frame.

mod input;
mod predictor;

use anyhow::Result;
use nalgebra::Vector3;

pub use predictor::Predictor;

use crate::attention::Eyes;
use crate::faces::{CameraImage, HeadPose};
use crate::geometry::Ray;
use crate::network::standardized;
use crate::support::stopwatch::Stage;

/// Turned farther than this from the camera, a head hides its eyes and is unlike any in training.
const MAX_HEAD_TURN_DEG: f64 = 70.0;
/// The points around an eye's middle, in metres to the left and up, that must be in the image.
const EYE_EXTENT: [[f64; 2]; 4] = [[0.012, 0.0], [-0.012, 0.0], [0.0, 0.012], [0.0, -0.008]];
/// In a video, eyes count as lowered up to this probability of being closed: attention tells blinks
/// by their timing.
const CLOSED_IN_VIDEO_ABOVE: f64 = 0.8;
/// Eyes are lowered if they look this far below where the head points. Weights that were trained
/// without that state never name it themselves.
const LOWERED_DEG: f64 = 20.0;
/// Eyes that cannot be seen, as behind sunglasses, get a larger sigma than this.
const MAX_SIGMA_DEG: f64 = 15.0;

#[derive(Clone, Copy, Debug)]
pub struct Gaze {
    /// `None` where the gaze cannot be known.
    pub ray: Option<Ray>,
    pub eyes: Eyes,
}

/// The gaze of each head, from one batch through the network.
pub fn estimate(model: &mut Predictor, heads: &[(&CameraImage, &HeadPose)]) -> Result<Vec<Gaze>> {
    let cutting = Stage::Normalization.start();
    let (mut views, mut input) = (Vec::new(), Vec::new());
    for (CameraImage { frame, camera, .. }, head) in heads {
        let normalization = &model.description.normalization;
        let view = normalization.view_of(head);
        input.extend(standardized(&normalization.pixels(&view, frame, camera)?));
        views.push(view);
    }
    drop(cutting);
    let (_timed, mut gazes) = (Stage::Network.start(), Vec::new());
    for (((CameraImage { camera, still, .. }, head), view), prediction) in
        heads.iter().zip(views).zip(model.predict(&input)?)
    {
        let around_eyes = head.eyes.iter().flat_map(|eye| {
            EYE_EXTENT
                .map(|[left, up]| eye.coords + head.camera_from_face * Vector3::new(0.0, left, up))
        });
        let eyes = camera.project(&around_eyes.collect::<Vec<_>>())?;
        let turn = head.forward().angle(&-head.origin().coords).to_degrees();
        let visible = eyes.iter().all(|eye| camera.sees(eye)) && turn <= MAX_HEAD_TURN_DEG;
        let direction = view.camera_from_view * prediction.angles.direction();
        let below_head_deg = -direction.dot(&head.up()).asin().to_degrees();
        let sound = prediction.sigma_deg <= MAX_SIGMA_DEG && direction.norm().is_finite();
        let may_be_lowered =
            !still && sound && prediction.closed_probability <= CLOSED_IN_VIDEO_ABOVE;
        let eyes = match prediction.eyes() {
            _ if !visible => Eyes::Hidden,
            Eyes::Closed if may_be_lowered => Eyes::Lowered,
            Eyes::Open | Eyes::Lowered if !sound => Eyes::Hidden,
            Eyes::Open if below_head_deg > LOWERED_DEG => Eyes::Lowered,
            eyes => eyes,
        };
        let ray = Ray { direction, sigma_deg: prediction.sigma_deg };
        gazes.push(Gaze { ray: matches!(eyes, Eyes::Open | Eyes::Lowered).then_some(ray), eyes });
    }
    Ok(gazes)
}
