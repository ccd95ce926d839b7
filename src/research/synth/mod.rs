//! A software renderer of heads whose gaze is known: the source of the packaged weights.
//!
//! Everything here is in millimetres, in the frame of the ICT-FaceKit head: x toward the person's
//! left, y up, z out of the face. Arrays of two are the person's right side, then the left.
//! Colours are BGR, gamma-encoded, from 0 to 1.

mod canvas;
mod expression;
mod eye_colour;
mod eyeball;
mod glasses;
mod hair;
mod head;
mod head_model;
mod iris_fit;
#[cfg(feature = "vision")]
mod iris_model;
mod lids;
mod light;
#[cfg(feature = "vision")]
mod measure;
mod photograph;
mod placement;
mod portrait_fit;
mod procedural;
mod render;
mod scene;
mod shapes;
mod skin;

use rand::RngExt;
use rand::SeedableRng;
use rand::rngs::{SmallRng, StdRng};
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

pub use head::{Head, Texture};
pub use head_model::HeadModel;
#[cfg(feature = "vision")]
pub use measure::Measurer;
pub use placement::Placement;
pub use portrait_fit::{Measurement, PortraitFit, PortraitFitter, mean_face};
pub use render::{Viewpoint, render};
pub use scene::Scene;

pub type Vec3 = nalgebra::Vector3<f32>;
type Vec2 = nalgebra::Vector2<f32>;
type Colour = Vec3;

/// The sign of x on each side of the face.
const SIDES: [f32; 2] = [-1.0, 1.0];

/// A seeded source of random numbers.
pub struct Dice(SmallRng);

impl Dice {
    /// Each `(seed, purpose, index)` has its own stream, so results do not depend on threads.
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let mut key = [0; 32];
        let parts =
            seed.to_le_bytes().into_iter().chain(index.to_le_bytes()).chain(purpose.bytes());
        key.iter_mut().zip(parts).for_each(|(byte, part)| *byte = part);
        // The quick generator needs a well-mixed seed.
        Self(SmallRng::from_rng(&mut StdRng::from_seed(key)))
    }

    pub fn shuffled<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        let mut items = items.to_vec();
        items.shuffle(&mut self.0);
        items
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    pub fn normal(&mut self, deviation: f32) -> f32 {
        self.0.sample::<f32, _>(StandardNormal) * deviation
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    /// A value between the bounds with this probability, else zero.
    pub fn sometimes(&mut self, probability: f32, low: f32, high: f32) -> f32 {
        if self.chance(probability) { self.between(low, high) } else { 0.0 }
    }

    pub fn index(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn vector(&mut self, deviation: f32) -> Vec3 {
        Vec3::from_fn(|_, _| self.normal(deviation))
    }
}

/// 0 at `from`, 1 at `to`, and smooth in between.
pub fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

pub fn bell(distance: f32, width: f32) -> f32 {
    (-0.5 * (distance / width).powi(2)).exp()
}

/// The unit vector that is `yaw` degrees to the person's left of straight ahead and `pitch` up.
pub fn heading(yaw: f32, pitch: f32) -> Vec3 {
    let (yaw, pitch) = (yaw.to_radians(), pitch.to_radians());
    Vec3::new(pitch.cos() * yaw.sin(), pitch.sin(), pitch.cos() * yaw.cos())
}

/// The inverse of [`heading`].
pub fn yaw_and_pitch(direction: &Vec3) -> (f32, f32) {
    (
        direction.x.atan2(direction.z).to_degrees(),
        direction.y.atan2(direction.xz().norm()).to_degrees(),
    )
}
