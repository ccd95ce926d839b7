//! The library's results as ROS messages.

use std::collections::HashSet;

use nalgebra::{Isometry3, Point3};
use prap_gaze::attention::planner::Cameras;
use prap_gaze::attention::{Event, Eyes, FaceDecision, GazePoint, Liveness, Looker, Targets};
use prap_gaze::geometry::TfTree;
use r2r::geometry_msgs::msg::{Point, Pose, PoseStamped};
use r2r::prap_gaze::msg::{
    self, AttentionEvent, FaceAttention, FaceGaze, People, TargetProbability,
};
use r2r::sensor_msgs::msg::RegionOfInterest;
use r2r::std_msgs::msg::Header;

use crate::ros::geometry::{point_message, pose_message, vector_message};
use crate::ros::{log, stamp};

/// The frame in which one image's results are given, with that image's stamp.
#[derive(Default)]
pub struct OutputFrame {
    pub header: Header,
    /// The image's own header.
    pub image: Header,
    pub from_camera: Isometry3<f64>,
}

impl OutputFrame {
    /// The named frame. If the name is empty or tf cannot place it, the camera's frame.
    pub fn new(image: &Header, name: &str, tf: &TfTree) -> Self {
        let mut frame = Self { header: image.clone(), image: image.clone(), ..Default::default() };
        if !name.is_empty() {
            match tf.lookup(&image.frame_id, name, stamp::of(&image.stamp)) {
                Ok(pose) => {
                    (frame.header.frame_id, frame.from_camera) = (name.into(), pose.inverse())
                }
                Err(error) => {
                    log::problem(format!("results stay in the camera's frame for now: {error}"))
                }
            }
        }
        frame
    }

    pub fn point(&self, point: &Point3<f64>) -> Point {
        point_message(self.from_camera * point)
    }

    pub fn pose(&self, pose: &Isometry3<f64>) -> Pose {
        pose_message(self.from_camera * pose)
    }

    pub fn stamped(&self, pose: &Isometry3<f64>) -> PoseStamped {
        PoseStamped { header: self.header.clone(), pose: self.pose(pose) }
    }

    pub fn face(&self, face: &FaceDecision) -> FaceGaze {
        let measured = &face.measured;
        let [x_offset, y_offset, width, height] = measured.bounds.unwrap_or_default();
        let direction = face.ray.map(|ray| ray.direction);
        FaceGaze {
            id: measured.id.clone(),
            box_: RegionOfInterest { x_offset, y_offset, width, height, do_rectify: false },
            head: self.pose(&measured.head_pose()),
            origin: self.point(&measured.origin),
            direction: vector_message(self.from_camera * direction.unwrap_or_default()),
            gaze_valid: direction.is_some(),
            sigma_deg: face.ray.map_or(f64::NAN, |ray| ray.sigma_deg()) as f32,
            distance: measured.distance() as f32,
            eyes_closed: face.eyes == Eyes::Closed,
            robot_probability: face.robot_probability as f32,
            looking_at_robot: face.looking_at_robot,
            target: face.target.clone().unwrap_or_default(),
            is_picture: face.is_picture(),
            velocity: vector_message(self.from_camera * face.velocity),
            engaged: face.engaged,
            looking_at_face: face.looking_at_face.clone().unwrap_or_default(),
            eyes: face.eyes.name().into(),
            gaze_point: face
                .gaze_point
                .as_ref()
                .map(|point| self.gaze_point(point))
                .unwrap_or_default(),
        }
    }

    fn gaze_point(&self, point: &GazePoint) -> msg::GazePoint {
        let turn = self.from_camera.rotation.to_rotation_matrix();
        let covariance = turn * point.covariance() * turn.transpose();
        let (surface, position) = (point.surface.clone(), self.point(&point.position));
        msg::GazePoint { surface, position, covariance: covariance.as_slice().to_vec() }
    }

    pub fn event(&self, event: &Event) -> AttentionEvent {
        let none = || pose_message(Isometry3::identity());
        AttentionEvent {
            header: self.header.clone(),
            kind: event.kind.name().to_owned(),
            face_id: event.face.clone(),
            face_position: self.point(&event.face_position),
            target: event.target.clone().unwrap_or_default(),
            target_pose: event.target_pose.map_or_else(none, |pose| self.pose(&pose)),
            candidates: event.candidates.clone(),
            probability: event.probability as f32,
            duration: event.duration,
        }
    }
}

/// Without its header.
pub fn people(cameras: &Cameras, looker: Option<&Looker>) -> People {
    let ids = |wanted: fn(Liveness, bool) -> bool| {
        let present =
            cameras.present().filter(|(_, liveness, engaged)| wanted(*liveness, *engaged));
        present.map(|(id, ..)| id.to_owned()).collect()
    };
    People {
        header: Header::default(),
        present: ids(|_, _| true),
        engaged: ids(|_, engaged| engaged),
        pictures: ids(|liveness, _| liveness == Liveness::Picture),
        looker: looker.map(|looker| looker.id.clone()).unwrap_or_default(),
    }
}

pub fn probability((name, probability): &(String, f64)) -> TargetProbability {
    TargetProbability { name: name.clone(), probability: *probability as f32 }
}

pub fn attention(face: &FaceDecision, targets: &Targets) -> FaceAttention {
    let likely: HashSet<_> = face.target_probabilities.iter().map(|(name, _)| name).collect();
    let others = targets.objects().filter(|target| !likely.contains(&target.name));
    let others =
        others.map(|target| TargetProbability { name: target.name.clone(), probability: 0.0 });
    FaceAttention {
        id: face.measured.id.clone(),
        targets: face.target_probabilities.iter().map(probability).chain(others).collect(),
        robot_probability: face.robot_probability as f32,
        robot_part: face.robot_part.clone().unwrap_or_default(),
        nothing_probability: face.nothing_probability as f32,
        calibrated: face.calibrated,
    }
}
