//! Between nalgebra's geometry and ROS's.

use nalgebra::{Isometry3, Point3, Quaternion, UnitQuaternion, Vector3};
use r2r::geometry_msgs::msg;

pub fn point(point: &msg::Point) -> Point3<f64> {
    Point3::new(point.x, point.y, point.z)
}

pub fn vector(vector: &msg::Vector3) -> Vector3<f64> {
    Vector3::new(vector.x, vector.y, vector.z)
}

pub fn isometry(position: Vector3<f64>, turn: &msg::Quaternion) -> Isometry3<f64> {
    let turn = Quaternion::new(turn.w, turn.x, turn.y, turn.z);
    // Many publishers leave the orientation all zero.
    let turn = if turn.norm() == 0.0 { Quaternion::identity() } else { turn };
    Isometry3::from_parts(position.into(), UnitQuaternion::new_normalize(turn))
}

pub fn pose(pose: &msg::Pose) -> Isometry3<f64> {
    isometry(point(&pose.position).coords, &pose.orientation)
}

pub fn point_message(point: Point3<f64>) -> msg::Point {
    msg::Point { x: point.x, y: point.y, z: point.z }
}

pub fn vector_message(vector: Vector3<f64>) -> msg::Vector3 {
    msg::Vector3 { x: vector.x, y: vector.y, z: vector.z }
}

pub fn pose_message(pose: Isometry3<f64>) -> msg::Pose {
    let turn = pose.rotation;
    msg::Pose {
        position: point_message(pose.translation.vector.into()),
        orientation: msg::Quaternion { x: turn.i, y: turn.j, z: turn.k, w: turn.w },
    }
}
