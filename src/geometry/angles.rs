//! Pitch and yaw of a gaze direction, in the frame of a camera that looks at the face.

use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

/// Radians. (0, 0) is into the lens; pitch is positive up, yaw toward the image's left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Angles {
    pub pitch: f64,
    pub yaw: f64,
}

impl Angles {
    pub fn of(direction: &Vector3<f64>) -> Self {
        Self {
            pitch: (-direction.y).atan2(direction.xz().norm()),
            yaw: (-direction.x).atan2(-direction.z),
        }
    }

    pub fn degrees_to(self, other: Self) -> f64 {
        // From the chord, because the arc cosine is blind to small angles.
        2.0 * ((self.direction() - other.direction()).norm() / 2.0)
            .clamp(0.0, 1.0)
            .asin()
            .to_degrees()
    }

    pub fn direction(self) -> Vector3<f64> {
        let level = self.pitch.cos();
        -Vector3::new(level * self.yaw.sin(), self.pitch.sin(), level * self.yaw.cos())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn signs_follow_the_optical_frame() {
        assert_eq!(Angles::default().direction(), -Vector3::z());
        let up_and_left = Angles { pitch: 0.2, yaw: 0.3 }.direction();
        assert!(up_and_left.y < 0.0 && up_and_left.x < 0.0);
    }

    #[test]
    fn directions_survive_the_round_trip() {
        let mut random = StdRng::seed_from_u64(3);
        for _ in 0..1000 {
            let direction = Vector3::from_fn(|_, _| random.random_range(-1.0..1.0)).normalize();
            assert!((Angles::of(&direction).direction() - direction).norm() < 1e-12);
        }
    }
}
