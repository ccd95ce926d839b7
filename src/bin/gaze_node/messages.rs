//! The library's reports as ROS messages.

use std::collections::HashSet;

use nalgebra::{Isometry3, Point3};
use prap_gaze::attention::Targets;
use prap_gaze::report::{Event, FaceReport};
use r2r::geometry_msgs::msg::{Point, Pose, PoseStamped};
use r2r::prap_gaze::msg::{AttentionEvent, FaceAttention, FaceGaze, TargetProbability};
use r2r::sensor_msgs::msg::RegionOfInterest;
use r2r::std_msgs::msg::Header;

use crate::geometry::{point_message, pose_message, vector_message};

/// The frame in which one image's results are given, with that image's stamp.
#[derive(Default)]
pub struct OutputFrame {
    pub header: Header,
    pub from_camera: Isometry3<f64>,
}

impl OutputFrame {
    pub fn point(&self, point: &Point3<f64>) -> Point {
        point_message(self.from_camera * point)
    }

    pub fn pose(&self, pose: &Isometry3<f64>) -> Pose {
        pose_message(self.from_camera * pose)
    }

    pub fn stamped(&self, pose: &Isometry3<f64>) -> PoseStamped {
        PoseStamped { header: self.header.clone(), pose: self.pose(pose) }
    }

    pub fn face(&self, face: &FaceReport) -> FaceGaze {
        let [x_offset, y_offset, width, height] = face.bounds.unwrap_or_default();

        FaceGaze {
            id: face.id.clone(),
            box_: RegionOfInterest { x_offset, y_offset, width, height, do_rectify: false },
            head: self.pose(&face.head_pose()),
            origin: self.point(&face.origin),
            direction: vector_message(self.from_camera * face.direction.unwrap_or_default()),
            gaze_valid: face.direction.is_some(),
            sigma_deg: face.sigma_deg.unwrap_or(f64::NAN) as f32,
            distance: face.distance as f32,
            eyes_closed: face.eyes_closed,
            robot_probability: face.robot_probability as f32,
            looking_at_robot: face.looking_at_robot,
            target: face.target.clone().unwrap_or_default(),
        }
    }

    pub fn event(&self, event: &Event) -> AttentionEvent {
        let none = || pose_message(Isometry3::identity());
        AttentionEvent {
            header: self.header.clone(),
            kind: <&str>::from(event.kind).to_owned(),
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

pub fn probability((name, probability): &(String, f64)) -> TargetProbability {
    TargetProbability { name: name.clone(), probability: *probability as f32 }
}

pub fn attention(face: &FaceReport, targets: &Targets) -> FaceAttention {
    let likely: HashSet<_> = face.target_probabilities.iter().map(|(name, _)| name).collect();
    let others = targets.iter().filter(|target| !likely.contains(&target.name));
    let others =
        others.map(|target| TargetProbability { name: target.name.clone(), probability: 0.0 });
    FaceAttention {
        id: face.id.clone(),
        targets: face.target_probabilities.iter().map(probability).chain(others).collect(),
        robot_probability: face.robot_probability as f32,
        robot_part: face.robot_part.clone().unwrap_or_default(),
        nothing_probability: face.nothing_probability as f32,
        calibrated: face.calibrated,
    }
}
