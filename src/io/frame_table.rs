//! `frames.csv`: a row for each face in each frame.

use std::io::Write;

use anyhow::Result;
use nalgebra::Vector3;

use super::json_lines::FrameOrigin;
use super::table::{Cell, Table};
use crate::attention::{FaceDecision, FrameDecision};
use crate::geometry::{Angles, View};

struct Row<'a> {
    origin: &'a FrameOrigin,
    time: f64,
    face: &'a FaceDecision,
    gaze: Option<Angles>,
    head: Option<Angles>,
}

impl<'a> Row<'a> {
    fn new(origin: &'a FrameOrigin, time: f64, face: &'a FaceDecision) -> Self {
        // As in a data set's labels: zero is into the lens, wherever the face is in the image.
        let view = View::rotation_toward(&face.measured.origin.coords, &Vector3::x());
        let angles = |direction| Angles::of(&view.inverse_transform_vector(&direction));
        let gaze = face.ray.map(|ray| angles(ray.direction));
        let head = face.measured.head.map(|head| angles(head * Vector3::x()));
        Self { origin, time, face, gaze, head }
    }

    fn direction(&self, axis: usize) -> Cell<'a> {
        self.face.ray.map(|ray| ray.direction[axis]).into()
    }

    fn gaze_point(&self, axis: usize) -> Cell<'a> {
        self.face.gaze_point.as_ref().map(|point| point.position[axis]).into()
    }

    fn bounds(&self, index: usize) -> Cell<'a> {
        self.face.measured.bounds.map(|bounds| f64::from(bounds[index])).into()
    }

    fn likeliest(&self) -> Option<(&'a str, f64)> {
        self.face.target_probabilities.first().map(|(name, chance)| (name.as_str(), *chance))
    }
}

type Column = (&'static str, for<'a> fn(&Row<'a>) -> Cell<'a>);

const COLUMNS: &[Column] = &[
    ("source", |row| row.origin.source.as_str().into()),
    ("frame", |row| (row.origin.frame as f64).into()),
    ("time", |row| row.time.into()),
    ("face", |row| row.face.measured.id.as_str().into()),
    ("pitch_deg", |row| row.gaze.map(|gaze| gaze.pitch.to_degrees()).into()),
    ("yaw_deg", |row| row.gaze.map(|gaze| gaze.yaw.to_degrees()).into()),
    ("sigma_deg", |row| row.face.ray.map(|ray| ray.sigma_deg()).into()),
    ("head_pitch_deg", |row| row.head.map(|head| head.pitch.to_degrees()).into()),
    ("head_yaw_deg", |row| row.head.map(|head| head.yaw.to_degrees()).into()),
    ("eyes", |row| row.face.eyes.name().into()),
    ("looking_at_robot", |row| row.face.looking_at_robot.into()),
    ("robot_probability", |row| row.face.robot_probability.into()),
    ("target", |row| row.face.target.as_deref().into()),
    ("likeliest_target", |row| row.likeliest().map(|(name, _)| name).into()),
    ("target_probability", |row| row.likeliest().map(|(_, chance)| chance).into()),
    ("nothing_probability", |row| row.face.nothing_probability.into()),
    ("looking_at_face", |row| row.face.looking_at_face.as_deref().into()),
    ("engaged", |row| row.face.engaged.into()),
    ("is_picture", |row| row.face.is_picture().into()),
    ("calibrated", |row| row.face.calibrated.into()),
    ("distance", |row| row.face.measured.distance().into()),
    ("origin_x", |row| row.face.measured.origin.x.into()),
    ("origin_y", |row| row.face.measured.origin.y.into()),
    ("origin_z", |row| row.face.measured.origin.z.into()),
    ("direction_x", |row| row.direction(0)),
    ("direction_y", |row| row.direction(1)),
    ("direction_z", |row| row.direction(2)),
    ("velocity_x", |row| row.face.velocity.x.into()),
    ("velocity_y", |row| row.face.velocity.y.into()),
    ("velocity_z", |row| row.face.velocity.z.into()),
    ("surface", |row| row.face.gaze_point.as_ref().map(|point| point.surface.as_str()).into()),
    ("gaze_point_x", |row| row.gaze_point(0)),
    ("gaze_point_y", |row| row.gaze_point(1)),
    ("gaze_point_z", |row| row.gaze_point(2)),
    ("box_x", |row| row.bounds(0)),
    ("box_y", |row| row.bounds(1)),
    ("box_width", |row| row.bounds(2)),
    ("box_height", |row| row.bounds(3)),
];

pub struct FrameTable<W: Write>(Table<W>);

impl<W: Write> FrameTable<W> {
    pub fn new(out: W) -> Result<Self> {
        let mut table = Table::new(out, COLUMNS.iter().map(|(name, _)| *name))?;
        table.flush()?;
        Ok(Self(table))
    }

    /// The rows reach the file at once, so that a run that is cut loses none.
    pub fn write(&mut self, origin: &FrameOrigin, decision: &FrameDecision) -> Result<()> {
        for face in &decision.faces {
            let row = Row::new(origin, decision.time, face);
            self.0.row(COLUMNS.iter().map(|(_, cell)| cell(&row)))?;
        }
        self.0.flush()
    }
}
