//! The JSON lines of `prap-gaze analyze`: one line a frame. A line is written from what was decided,
//! and read back as what was measured.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use nalgebra::{Matrix3, Point3, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize, Serializer};

use crate::attention::{
    Event, Eyes, FaceDecision, FaceMeasurement, FrameDecision, FrameMeasurement, Liveness,
};
use crate::geometry::Ray;

/// Where a frame comes from.
#[derive(Clone, Serialize)]
pub struct FrameOrigin {
    pub source: String,
    /// Counted from 0.
    pub frame: u64,
    /// Whether it is a picture that stands alone, and not a frame of a video.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub still: bool,
}

#[derive(Serialize)]
struct WrittenLine<'a> {
    #[serde(flatten)]
    origin: &'a FrameOrigin,
    time: f64,
    faces: Vec<WrittenFace<'a>>,
    events: Vec<WrittenEvent<'a>>,
}

#[derive(Serialize)]
struct WrittenFace<'a> {
    id: &'a str,
    #[serde(rename = "box")]
    bounds: Option<[u32; 4]>,
    origin: Point3<f64>,
    direction: Option<Vector3<f64>>,
    head: Option<UnitQuaternion<f64>>,
    sellion: Option<Point3<f64>>,
    sigma_deg: Option<f64>,
    measured: Option<Ray>,
    calibrated: bool,
    distance: f64,
    eyes_closed: bool,
    robot_probability: f64,
    robot_part: Option<&'a str>,
    #[serde(serialize_with = "as_map")]
    target_probabilities: &'a [(String, f64)],
    nothing_probability: f64,
    looking_at_robot: bool,
    target: Option<&'a str>,
    eyes: Eyes,
    measured_eyes: Eyes,
    gaze_point: Option<WrittenGazePoint<'a>>,
    is_picture: bool,
    measured_liveness: Liveness,
    velocity: Vector3<f64>,
    engaged: bool,
    looking_at_face: Option<&'a str>,
}

#[derive(Serialize)]
struct WrittenGazePoint<'a> {
    surface: &'a str,
    position: Point3<f64>,
    covariance: Matrix3<f64>,
}

#[derive(Serialize)]
struct WrittenEvent<'a> {
    kind: &'static str,
    face: &'a str,
    target: Option<&'a str>,
    time: f64,
    duration: f64,
    probability: f64,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    candidates: &'a [String],
}

fn as_map<S: Serializer>(pairs: &[(String, f64)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl<'a> From<&'a FaceDecision> for WrittenFace<'a> {
    fn from(face: &'a FaceDecision) -> Self {
        let measured = &face.measured;
        Self {
            id: &measured.id,
            bounds: measured.bounds,
            origin: measured.origin,
            direction: face.ray.map(|ray| ray.direction),
            head: measured.head,
            sellion: measured.sellion,
            sigma_deg: face.ray.map(|ray| ray.sigma_deg()),
            measured: measured.ray,
            calibrated: face.calibrated,
            distance: measured.distance(),
            eyes_closed: face.eyes == Eyes::Closed,
            robot_probability: face.robot_probability,
            robot_part: face.robot_part.as_deref(),
            target_probabilities: &face.target_probabilities,
            nothing_probability: face.nothing_probability,
            looking_at_robot: face.looking_at_robot,
            target: face.target.as_deref(),
            eyes: face.eyes,
            measured_eyes: measured.eyes,
            is_picture: face.is_picture(),
            measured_liveness: measured.liveness,
            velocity: face.velocity,
            engaged: face.engaged,
            looking_at_face: face.looking_at_face.as_deref(),
            gaze_point: face.gaze_point.as_ref().map(|point| WrittenGazePoint {
                surface: &point.surface,
                position: point.position,
                covariance: point.covariance(),
            }),
        }
    }
}

impl<'a> From<&'a Event> for WrittenEvent<'a> {
    fn from(event: &'a Event) -> Self {
        Self {
            kind: event.kind.name(),
            face: &event.face,
            target: event.target.as_deref(),
            time: event.time,
            duration: event.duration,
            probability: event.probability,
            candidates: &event.candidates,
        }
    }
}

/// Without its line break.
pub fn line(origin: &FrameOrigin, decision: &FrameDecision) -> Result<String> {
    Ok(serde_json::to_string(&WrittenLine {
        origin,
        time: decision.time,
        faces: decision.faces.iter().map(Into::into).collect(),
        events: decision.events.iter().map(Into::into).collect(),
    })?)
}

#[derive(Deserialize)]
struct ReadLine {
    source: Option<String>,
    frame: Option<u64>,
    #[serde(default)]
    still: bool,
    time: f64,
    faces: Vec<ReadFace>,
}

#[derive(Deserialize)]
struct ReadFace {
    id: String,
    #[serde(rename = "box")]
    bounds: Option<[u32; 4]>,
    origin: Point3<f64>,
    direction: Option<Vector3<f64>>,
    head: Option<UnitQuaternion<f64>>,
    sellion: Option<Point3<f64>>,
    sigma_deg: Option<f64>,
    measured: Option<Ray>,
    #[serde(default)]
    eyes_closed: bool,
    eyes: Option<Eyes>,
    measured_eyes: Option<Eyes>,
    #[serde(default)]
    is_picture: bool,
    #[serde(default)]
    measured_liveness: Liveness,
}

impl ReadFace {
    /// `measured` where the line has it. A line from another program has only `direction`.
    fn ray(&self) -> Option<Ray> {
        let published = self.direction.and_then(|direction| direction.try_normalize(1e-9));
        let published = published
            .zip(self.sigma_deg)
            .map(|(direction, sigma_deg)| Ray { direction, sigma_deg });
        let mut ray = match (self.measured_eyes, published) {
            // A ray that was published for these was held from an earlier frame.
            (Some(Eyes::Closed | Eyes::Hidden), _) => return None,
            (_, Some(published)) => self.measured.unwrap_or(published),
            // Attention has held this one back, as part of a longer closing.
            (Some(_), None) if self.eyes_closed => self.measured?,
            (_, None) => return None,
        };
        // Normalising a unit vector changes its last digits, and a recording must replay exactly.
        if (ray.direction.norm() - 1.0).abs() > 1e-9 {
            ray.direction = ray.direction.try_normalize(1e-9)?;
        }
        Some(ray)
    }
}

impl From<ReadFace> for FaceMeasurement {
    fn from(face: ReadFace) -> Self {
        let ray = face.ray();
        let eyes = match (face.measured_eyes.or(face.eyes), ray) {
            (Some(Eyes::Lowered), Some(_)) => Eyes::Lowered,
            (_, Some(_)) => Eyes::Open,
            (eyes, None) if face.eyes_closed || eyes == Some(Eyes::Closed) => Eyes::Closed,
            (_, None) => Eyes::Hidden,
        };
        let liveness = if face.is_picture { Liveness::Picture } else { face.measured_liveness };
        let ReadFace { id, bounds, origin, head, sellion, .. } = face;
        Self { id, bounds, origin, head, sellion, ray, eyes, liveness, landmarks: None }
    }
}

/// A line that cannot be parsed is one error, and the reading goes on.
pub fn read(path: &Path) -> Result<impl Iterator<Item = Result<(FrameOrigin, FrameMeasurement)>>> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?;
    let mut failed = false;
    let lines = BufReader::new(file).lines();
    let lines = lines.take_while(move |text| !std::mem::replace(&mut failed, text.is_err()));
    Ok(lines.zip(0..).filter_map(move |(text, index)| {
        let parsed = text.map_err(Into::into).and_then(|text| parse(&text, &name, index));
        parsed.with_context(|| format!("cannot read line {} of {name}", index + 1)).transpose()
    }))
}

/// `None` for an empty line.
fn parse(text: &str, file: &str, index: u64) -> Result<Option<(FrameOrigin, FrameMeasurement)>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    let ReadLine { source, frame, still, time, faces } = serde_json::from_str(text)?;
    let source = source.unwrap_or_else(|| file.to_owned());
    let faces = faces.into_iter().map(Into::into).collect();
    let origin = FrameOrigin { source, frame: frame.unwrap_or(index), still };
    Ok(Some((origin, FrameMeasurement { time, faces, still })))
}
