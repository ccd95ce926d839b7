//! The tf frames `face_<id>` and `gaze_<id>`.

use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};
use prap_gaze::report::FaceReport;
use r2r::geometry_msgs::msg::{Transform, TransformStamped};
use r2r::std_msgs::msg::Header;

use crate::geometry::{pose_message, vector_message};
use crate::log;

pub fn of_faces(faces: &[FaceReport], image: &Header) -> Vec<TransformStamped> {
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
    let links = |face: &FaceReport| {
        let (head, name) = (face.head_pose(), format!("face_{}", face.id));
        let gaze = face
            .direction
            .map_or(Vector3::x(), |direction| head.inverse_transform_vector(&direction));
        let face_from_gaze = UnitQuaternion::rotation_between(&Vector3::x(), &gaze)
            .unwrap_or_default()
            * straight_ahead();
        [
            link(&image.frame_id, &name, head),
            link(
                &name,
                &format!("gaze_{}", face.id),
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
