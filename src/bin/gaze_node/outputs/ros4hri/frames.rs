//! The tf frames `face_<id>` and `gaze_<id>`.

use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};
use prap_gaze::attention::FaceDecision;
use r2r::geometry_msgs::msg::{Transform, TransformStamped};
use r2r::std_msgs::msg::Header;

use crate::ros::geometry::{pose_message, vector_message};
use crate::ros::log;

pub fn of_faces(faces: &[FaceDecision], image: &Header) -> Vec<TransformStamped> {
    if image.frame_id.is_empty() && !faces.is_empty() {
        log::problem("the images have no frame_id, so the faces get no tf frames".into());
        return Vec::new();
    }
    let link = |parent: &str, child: &str, pose: Isometry3<f64>| TransformStamped {
        header: Header { stamp: image.stamp.clone(), frame_id: parent.into() },
        child_frame_id: child.into(),
        transform: Transform {
            translation: vector_message(pose.translation.vector),
            rotation: pose_message(pose).orientation,
        },
    };
    let links = |face: &FaceDecision| {
        let (head, name) = (face.measured.head_pose(), format!("face_{}", face.measured.id));
        let gaze =
            face.ray.map_or(Vector3::x(), |ray| head.inverse_transform_vector(&ray.direction));
        let face_from_gaze = UnitQuaternion::rotation_between(&Vector3::x(), &gaze)
            .unwrap_or_default()
            * straight_ahead();
        [
            link(&image.frame_id, &name, head),
            link(
                &name,
                &format!("gaze_{}", face.measured.id),
                Isometry3::from_parts(Default::default(), face_from_gaze),
            ),
        ]
    };
    faces.iter().flat_map(links).collect()
}

/// An optical frame in the face's: z along the gaze, y down.
fn straight_ahead() -> UnitQuaternion<f64> {
    UnitQuaternion::new_normalize(Quaternion::new(0.5, -0.5, 0.5, -0.5))
}
