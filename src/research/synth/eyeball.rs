//! An eyeball's shape: two spheres, and how they turn.

use super::lids::Lids;
use super::{Colour, Vec3};

const GLOBE_RADIUS: f32 = 12.2;
const CORNEA_RADIUS: f32 = 7.8;
/// From the middle of the lids' rims back to the plane of the limbus.
const LIMBUS_DEPTH: f32 = 3.0;
/// From the point that the eye turns about to the limbus, for turns sideways and up or down. The
/// eye is no ball joint: it turns sideways about a point behind its middle.
const LEVER: [f32; 2] = [11.6, 8.6];

/// What a person's eye is like, whatever it looks at.
#[derive(Clone)]
pub struct Eyeball {
    /// The middle of the limbus while the eye looks straight ahead.
    pub limbus: Vec3,
    pub iris_radius: f32,
    pub iris: Colour,
    pub sclera: Colour,
}

impl Eyeball {
    pub fn limbus_z(lids: &Lids) -> f32 {
        (lids.upper(0.5).z + lids.lower(0.5).z) / 2.0 - LIMBUS_DEPTH
    }

    /// How far the limbus moves when the eye turns from straight ahead to `gaze`.
    pub fn travel(gaze: &Vec3) -> Vec3 {
        Vec3::new(LEVER[0] * gaze.x, LEVER[1] * gaze.y, LEVER[0] * (gaze.z - 1.0))
    }
}

/// An eyeball that is turned toward a target.
pub struct TurnedEye {
    pub axis: Vec3,
    pub limbus: Vec3,
    pub iris_radius: f32,
    globe: Vec3,
    cornea: Vec3,
}

impl TurnedEye {
    /// `straight` is where the limbus is while the eye looks straight ahead.
    pub fn new(straight: Vec3, iris_radius: f32, target: &Vec3) -> Self {
        let axis = (target - straight + Vec3::z() * LEVER[0]).normalize();
        let limbus = straight + Eyeball::travel(&axis);
        let centre = |radius: f32| limbus - axis * (radius.powi(2) - iris_radius.powi(2)).sqrt();
        Self {
            axis,
            limbus,
            iris_radius,
            globe: centre(GLOBE_RADIUS),
            cornea: centre(CORNEA_RADIUS),
        }
    }

    /// Where the ray from `camera` along the unit vector `ray` first meets the eye.
    pub fn hit(&self, camera: &Vec3, ray: &Vec3) -> Option<Vec3> {
        let sphere = |centre: &Vec3, radius: f32| {
            let nearest = camera + ray * (centre - camera).dot(ray);
            let chord = radius.powi(2) - (nearest - centre).norm_squared();
            (chord > 0.0).then(|| nearest - ray * chord.sqrt())
        };
        let cornea = sphere(&self.cornea, CORNEA_RADIUS).filter(|point| self.on_cornea(point));
        cornea.or_else(|| sphere(&self.globe, GLOBE_RADIUS))
    }

    pub fn on_cornea(&self, point: &Vec3) -> bool {
        let offset = point - self.limbus;
        offset.dot(&self.axis) > 0.0 && offset.norm() < self.iris_radius + 0.01
    }

    pub fn normal(&self, point: &Vec3) -> Vec3 {
        (point - if self.on_cornea(point) { self.cornea } else { self.globe }).normalize()
    }
}
