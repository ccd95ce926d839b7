//! The library's reports as ROS messages.

use nalgebra::{Point3, UnitQuaternion};
use prap_gaze::report::{Event, FaceReport};
use r2r::geometry_msgs::msg::{Point, Pose, Quaternion, Vector3};
use r2r::prap_gaze::msg::{AttentionEvent, FaceGaze};
use r2r::sensor_msgs::msg::RegionOfInterest;
use r2r::std_msgs::msg::Header;

pub fn point(point: &Point3<f64>) -> Point {
    Point { x: point.x, y: point.y, z: point.z }
}

fn pose(position: &Point3<f64>, turn: &UnitQuaternion<f64>) -> Pose {
    Pose {
        position: point(position),
        orientation: Quaternion { x: turn.i, y: turn.j, z: turn.k, w: turn.w },
    }
}

pub fn face(face: &FaceReport) -> FaceGaze {
    let [x_offset, y_offset, width, height] = face.bounds.unwrap_or_default();
    let direction = face.direction.unwrap_or_default();
    FaceGaze {
        id: face.id.clone(),
        box_: RegionOfInterest { x_offset, y_offset, width, height, do_rectify: false },
        head: pose(&face.sellion.unwrap_or(face.origin), &face.head.unwrap_or_default()),
        origin: point(&face.origin),
        direction: Vector3 { x: direction.x, y: direction.y, z: direction.z },
        gaze_valid: face.direction.is_some(),
        sigma_deg: face.sigma_deg.unwrap_or(f64::NAN) as f32,
        distance: face.distance as f32,
        eyes_closed: face.eyes_closed,
        robot_probability: face.robot_probability as f32,
        looking_at_robot: face.looking_at_robot,
        target: face.target.clone().unwrap_or_default(),
    }
}

pub fn event(event: &Event, header: &Header) -> AttentionEvent {
    let target = event.target_pose.unwrap_or_default();
    AttentionEvent {
        header: header.clone(),
        kind: <&str>::from(event.kind).to_owned(),
        face_id: event.face.clone(),
        face_position: point(&event.face_position),
        target: event.target.clone().unwrap_or_default(),
        target_pose: pose(&target.translation.vector.into(), &target.rotation),
        candidates: event.candidates.clone(),
        probability: event.probability as f32,
        duration: event.duration,
    }
}
