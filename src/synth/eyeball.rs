//! An eyeball as two spheres, with the iris seen through the cornea's refraction.

use super::lids::Lids;
use super::light::Light;
use super::{Colour, Dice, Vec3, bell, ramp};

const GLOBE_RADIUS: f32 = 12.2;
const CORNEA_RADIUS: f32 = 7.8;
const REFRACTIVE_INDEX: f32 = 1.376;
/// From the plane of the limbus back to the iris.
const IRIS_DEPTH: f32 = 0.6;
/// From the middle of the lids' rims back to the plane of the limbus.
const LIMBUS_DEPTH: f32 = 1.6;
/// Without this lift, real eyes read about 2° higher than they look.
const LIFT: f32 = 0.25;
/// From the point that the eye turns about to the limbus, for turns sideways and up or down. The
/// eye is no ball joint: it turns sideways about a point behind its middle.
const LEVER: [f32; 2] = [11.9, 9.6];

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

/// What differs from one picture of the same eyes to the next.
#[derive(Clone)]
pub struct EyeStyle {
    forward: f32,
    iris_scale: f32,
    /// Replaces the person's own iris colour.
    iris: Option<Colour>,
    sclera_gain: f32,
    pupil_share: f32,
    limbus_ring: f32,
    limbus_blur: f32,
    lid_shadow: f32,
    lid_shadow_width: f32,
    corner_shadow: f32,
    /// A broad reflection of the room: where it comes from and how bright it is.
    room: (Vec3, f32),
}

impl EyeStyle {
    pub fn plain() -> Self {
        Self {
            forward: 0.0,
            iris_scale: 1.0,
            iris: None,
            sclera_gain: 1.0,
            pupil_share: 0.33,
            limbus_ring: 0.4,
            limbus_blur: 0.4,
            lid_shadow: 0.45,
            lid_shadow_width: 3.0,
            corner_shadow: 0.3,
            room: (Vec3::y(), 0.04),
        }
    }

    pub fn random(dice: &mut Dice) -> Self {
        let brown = Colour::new(0.6, 0.75, 1.0) * dice.between(0.05, 0.25);
        Self {
            forward: dice.normal(0.5),
            iris_scale: dice.between(0.95, 1.06),
            iris: dice.chance(0.45).then_some(brown),
            sclera_gain: dice.between(0.65, 1.2),
            pupil_share: dice.between(0.2, 0.55),
            limbus_ring: dice.between(0.0, 0.6),
            limbus_blur: dice.between(0.25, 0.8),
            lid_shadow: dice.between(0.25, 0.8),
            lid_shadow_width: dice.between(1.5, 6.0),
            corner_shadow: dice.between(0.1, 0.6),
            room: (dice.vector(1.0).normalize(), dice.sometimes(0.6, 0.0, 0.18)),
        }
    }
}

/// An eyeball that is turned toward a target.
pub struct TurnedEye<'a> {
    ball: &'a Eyeball,
    style: &'a EyeStyle,
    axis: Vec3,
    limbus: Vec3,
    iris_radius: f32,
    globe: Vec3,
    cornea: Vec3,
}

impl<'a> TurnedEye<'a> {
    pub fn new(ball: &'a Eyeball, style: &'a EyeStyle, target: &Vec3) -> Self {
        let axis = (target - ball.limbus + Vec3::z() * LEVER[0]).normalize();
        let limbus = ball.limbus + Eyeball::travel(&axis) + Vec3::new(0.0, LIFT, style.forward);
        let iris_radius = ball.iris_radius * style.iris_scale;
        let centre = |radius: f32| limbus - axis * (radius.powi(2) - iris_radius.powi(2)).sqrt();
        Self {
            ball,
            style,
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

    fn on_cornea(&self, point: &Vec3) -> bool {
        let offset = point - self.limbus;
        offset.dot(&self.axis) > 0.0 && offset.norm() < self.iris_radius + 0.01
    }

    pub fn colour(&self, point: &Vec3, ray: &Vec3, lids: &Lids, light: &Light) -> Colour {
        let style = self.style;
        let normal =
            (point - if self.on_cornea(point) { self.cornea } else { self.globe }).normalize();
        let along = lids.along(point.x);
        let caruncle = ramp(0.17, 0.07, along).max(0.5 * ramp(0.9, 1.02, along));
        let white = self.ball.sclera * style.sclera_gain;
        let sclera = white.lerp(&white.component_mul(&Colour::new(0.62, 0.64, 0.92)), caruncle)
            * light.diffuse(&normal.lerp(&Vec3::z(), 0.3));

        let offset = point - self.limbus;
        let height = offset.dot(&self.axis);
        let from_axis = (offset - self.axis * height).norm();
        let edge = self.iris_radius;
        let iris_share = ramp(edge + style.limbus_blur, edge - style.limbus_blur, from_axis);
        let mut colour = sclera;
        if iris_share > 0.0 && height > -2.0 {
            colour = sclera
                .lerp(&(self.iris(&offset, &normal, ray) * light.diffuse(&self.axis)), iris_share);
        }

        let below_lid = lids.upper(along).y - point.y;
        let shade = (1.0 - style.lid_shadow * ramp(style.lid_shadow_width, 0.0, below_lid))
            * (1.0 - 0.25 * ramp(0.9, 0.0, point.y - lids.lower(along).y))
            * (1.0 - style.corner_shadow * ramp(0.15, 0.55, (along - 0.48).abs()));
        let mirrored = ray - normal * 2.0 * ray.dot(&normal);
        let glints = light.lamps.iter().map(|lamp| {
            lamp.glint
                * ramp(lamp.spread * 1.5, lamp.spread * 0.5, 1.0 - mirrored.dot(&lamp.direction))
        });
        let reflection =
            glints.sum::<f32>() + style.room.1 * ramp(0.2, 0.6, mirrored.dot(&style.room.0));
        // The lashes keep reflections off the top of the eye.
        (colour * shade).add_scalar(reflection * ramp(0.3, 1.8, below_lid))
    }

    fn iris(&self, offset: &Vec3, normal: &Vec3, ray: &Vec3) -> Colour {
        let (ratio, cosine) = (1.0 / REFRACTIVE_INDEX, -ray.dot(normal));
        let bent = ray * ratio
            + normal * (ratio * cosine - (1.0 - ratio.powi(2) * (1.0 - cosine.powi(2))).sqrt());
        let travel = (offset.dot(&self.axis) + IRIS_DEPTH) / (-bent.dot(&self.axis)).max(0.05);
        let spot = offset + bent * travel + self.axis * IRIS_DEPTH;
        let (radius, angle) = (spot.norm() / self.iris_radius, spot.y.atan2(spot.x));
        let fibres = 1.0
            + 0.07 * (angle * 23.0).sin()
            + 0.07 * (angle * 7.0 + radius * 5.0).sin()
            + 0.15 * bell(radius - 0.62, 0.15);
        let ring = 1.0 - self.style.limbus_ring * ramp(0.72, 0.98, radius);
        let pupil = ramp(self.style.pupil_share + 0.05, self.style.pupil_share - 0.05, radius);
        (self.style.iris.unwrap_or(self.ball.iris) * fibres * ring)
            .lerp(&Colour::repeat(0.04), pupil)
    }
}
