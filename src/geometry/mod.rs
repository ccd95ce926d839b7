//! Rays, shapes, virtual views and coordinate frames. Lengths are metres, and a transform that is
//! named `a_from_b` takes points from frame b to frame a.

mod angles;
mod camera_frames;
pub mod face_mesh;
mod ray;
mod shape;
mod tf_tree;
mod view;

pub use angles::Angles;
pub use camera_frames::{CameraFrames, Header};
pub use ray::{RADIUS_90, Ray, UncertainRay};
pub use shape::Shape;
pub use tf_tree::TfTree;
pub use view::View;
