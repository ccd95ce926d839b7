//! The colour of an open eye: a drawn iris behind a refracting cornea, or the portrait's own eye,
//! turned.

use super::eyeball::{Eyeball, TurnedEye};
use super::lids::Lids;
use super::photograph::Photograph;
use super::skin::socket_shade;
use super::{Colour, Dice, Head, HeadModel, Scene, Vec2, Vec3, bell, ramp};

const REFRACTIVE_INDEX: f32 = 1.376;
/// From the plane of the limbus back to the iris.
const IRIS_DEPTH: f32 = 0.6;
/// Raises the drawn iris. Without it, the trained network gives real eyes too high a pitch.
const LIFT: f32 = 0.1;
/// Sinks the drawn iris. Without it, the network's yaw on real faces is biased against the head's turn.
const SETBACK: f32 = 0.7;

/// What differs from one picture of the same eyes to the next.
#[derive(Clone)]
pub struct EyeStyle {
    /// Whether the portrait's own eye shows, where it has one.
    photograph: bool,
    /// Moves the eyeball in its socket.
    shift: Vec3,
    iris_scale: f32,
    /// Replaces the person's own iris colour.
    iris: Option<Colour>,
    pupil: f32,
    sclera_gain: f32,
    pupil_share: f32,
    limbus_ring: f32,
    limbus_blur: f32,
    lid_shadow: f32,
    lid_shadow_width: f32,
    /// Darkness of the inner corner and of the outer one.
    corner_shadows: [f32; 2],
    /// Darkness of the line where the eye meets the lower lid, and how gradually they meet.
    tear_line: (f32, f32),
    /// A broad reflection of the room: where it comes from and how bright it is.
    room: (Vec3, f32),
}

impl EyeStyle {
    pub fn plain() -> Self {
        Self {
            photograph: true,
            shift: Vec3::zeros(),
            iris_scale: 1.0,
            iris: None,
            pupil: 0.04,
            sclera_gain: 1.0,
            pupil_share: 0.33,
            limbus_ring: 0.3,
            limbus_blur: 0.5,
            lid_shadow: 0.45,
            lid_shadow_width: 3.0,
            corner_shadows: [0.2, 0.35],
            tear_line: (0.1, 0.7),
            room: (Vec3::y(), 0.04),
        }
    }

    /// The portrait's own eye, with drawn parts like it where its lids hid it.
    pub fn photographed(dice: &mut Dice) -> Self {
        Self {
            shift: Vec3::new(0.0, LIFT, dice.normal(0.5) - SETBACK),
            room: (dice.vector(1.0).normalize(), dice.sometimes(0.4, 0.0, 0.12)),
            ..Self::plain()
        }
    }

    pub fn drawn(dice: &mut Dice) -> Self {
        let brown = Colour::new(0.6, 0.75, 1.0) * dice.between(0.05, 0.25);
        Self {
            photograph: false,
            shift: Vec3::new(0.0, LIFT, dice.normal(0.5) - SETBACK),
            iris_scale: dice.between(0.96, 1.08),
            iris: dice.chance(0.5).then_some(brown),
            pupil: dice.between(0.03, 0.08),
            sclera_gain: dice.between(0.6, 1.2),
            pupil_share: dice.between(0.2, 0.55),
            limbus_ring: dice.between(0.0, 0.6),
            limbus_blur: dice.between(0.3, 1.1),
            lid_shadow: dice.between(0.3, 0.9),
            lid_shadow_width: dice.between(1.5, 7.0),
            corner_shadows: [dice.between(-0.1, 0.75), dice.between(0.1, 0.8)],
            tear_line: (dice.sometimes(0.5, 0.0, 0.35), dice.between(0.3, 1.3)),
            room: (dice.vector(1.0).normalize(), dice.sometimes(0.6, 0.0, 0.18)),
        }
    }

    /// In infrared every iris is pale, the white is dull, and a lamp at the lens lights the pupil.
    pub fn infrared(dice: &mut Dice) -> Self {
        Self {
            iris: Some(Colour::repeat(dice.between(0.25, 0.5))),
            pupil: 0.05 + dice.sometimes(0.3, 0.2, 0.8),
            sclera_gain: dice.between(0.6, 0.95),
            lid_shadow: dice.between(0.1, 0.4),
            ..Self::drawn(dice)
        }
    }
}

/// One eye of a head in a scene.
pub struct EyePainter<'a> {
    pub eye: TurnedEye,
    ball: &'a Eyeball,
    lids: &'a Lids,
    rest_lids: &'a Lids,
    head: &'a Head,
    side: usize,
    scene: &'a Scene,
    /// The light on the inner corner, the middle and the outer corner.
    light: [f32; 3],
}

impl<'a> EyePainter<'a> {
    pub fn new(
        model: &HeadModel,
        head: &'a Head,
        side: usize,
        lids: &'a Lids,
        scene: &'a Scene,
        target: &Vec3,
    ) -> Self {
        let (ball, style, rim) = (&head.eyeballs[side], &scene.eyes, &model.rims[side].lower);
        let radius = ball.iris_radius * style.iris_scale;
        let straight = ball.limbus + style.shift + Vec3::z() * scene.expression.protrusion();
        let eye = TurnedEye::new(straight, radius, target);
        let light = [0.2, 0.5, 0.8].map(|along| {
            let point = lids.lower(along);
            let normal = Vec3::new(point.x - ball.limbus.x, 0.0, 14.0).normalize();
            let open = model.open_sky[rim[(along * rim.len() as f32) as usize]];
            scene.light.diffuse(&normal, open) * socket_shade(&point, lids, scene)
        });
        Self { eye, ball, lids, rest_lids: &head.lids[side], head, side, scene, light }
    }

    /// The colour at a `point` of the eyeball that is seen along `ray`.
    pub fn colour(&self, point: &Vec3, ray: &Vec3) -> Colour {
        let (style, lids) = (&self.scene.eyes, self.lids);
        let (normal, along) = (self.eye.normal(point), lids.along(point.x));
        let (below_lid, above_lid) = (lids.upper(along).y - point.y, point.y - lids.lower(along).y);

        let shade = self.shade(point, lids);
        let margin = self.scene.lids.margin(self.head, self.side) * shade.sqrt();
        let (tear_line, softness) = style.tear_line;
        let mut colour = (self.drawn(point, &normal, ray, along) * shade)
            .lerp(&margin, ramp(softness, -softness, above_lid))
            * (1.0 - tear_line * bell(above_lid - 0.3, 0.4));
        let photograph = self.head.photograph.as_ref().filter(|_| style.photograph);
        if let Some(photograph) = photograph {
            let (real, share) = self.photographed(photograph, point, ray);
            colour = colour.lerp(&(real * shade), share);
        }

        let [inner, middle, outer] = self.light;
        let light = middle
            + (inner - middle) * ramp(0.5, 0.1, along)
            + (outer - middle) * ramp(0.5, 0.9, along);
        let mirrored = ray - normal * 2.0 * ray.dot(&normal);
        let glints = self.scene.light.lamps.iter().map(|lamp| {
            lamp.glint
                * ramp(lamp.spread * 1.5, lamp.spread * 0.5, 1.0 - mirrored.dot(&lamp.direction))
        });
        // A photographed eye already has its reflections.
        let glint = if photograph.is_some() { 0.0 } else { glints.sum::<f32>() };
        let reflection = glint + style.room.1 * ramp(0.2, 0.6, mirrored.dot(&style.room.0));
        // The lashes keep reflections off the top of the eye.
        (colour * light)
            .add_scalar(reflection * ramp(0.3, 1.8, below_lid).min(ramp(0.0, 0.5, above_lid)))
    }

    /// How much the upper lid and the corners darken a point between these lids.
    fn shade(&self, point: &Vec3, lids: &Lids) -> f32 {
        let (style, along) = (&self.scene.eyes, lids.along(point.x));
        let [inner, outer] = style.corner_shadows;
        (1.0 - style.lid_shadow * ramp(style.lid_shadow_width, 0.0, lids.upper(along).y - point.y))
            * (1.0 - inner * ramp(0.35, 0.0, along) - outer * ramp(0.62, 1.0, along))
    }

    fn drawn(&self, point: &Vec3, normal: &Vec3, ray: &Vec3, along: f32) -> Colour {
        let (style, eye) = (&self.scene.eyes, &self.eye);
        let caruncle = ramp(0.17, 0.07, along).max(0.5 * ramp(0.9, 1.02, along));
        let white = self.ball.sclera * style.sclera_gain;
        let sclera = white.lerp(&white.component_mul(&Colour::new(0.62, 0.64, 0.92)), caruncle);

        let offset = point - eye.limbus;
        let height = offset.dot(&eye.axis);
        let from_axis = (offset - eye.axis * height).norm();
        let (edge, blur) = (eye.iris_radius, style.limbus_blur);
        let iris_share = ramp(edge + blur, edge - blur, from_axis);
        if iris_share == 0.0 || height < -2.0 {
            return sclera;
        }
        sclera.lerp(&self.iris(&offset, normal, ray), iris_share)
    }

    fn iris(&self, offset: &Vec3, normal: &Vec3, ray: &Vec3) -> Colour {
        let (style, axis) = (&self.scene.eyes, &self.eye.axis);
        let (ratio, cosine) = (1.0 / REFRACTIVE_INDEX, -ray.dot(normal));
        let bent = ray * ratio
            + normal * (ratio * cosine - (1.0 - ratio.powi(2) * (1.0 - cosine.powi(2))).sqrt());
        let travel = (offset.dot(axis) + IRIS_DEPTH) / (-bent.dot(axis)).max(0.05);
        let spot = offset + bent * travel + axis * IRIS_DEPTH;
        let (radius, angle) = (spot.norm() / self.eye.iris_radius, spot.y.atan2(spot.x));
        let fibres = 1.0
            + 0.07 * (angle * 23.0).sin()
            + 0.07 * (angle * 7.0 + radius * 5.0).sin()
            + 0.15 * bell(radius - 0.62, 0.15);
        let ring = 1.0 - style.limbus_ring * ramp(0.72, 0.98, radius);
        let pupil = ramp(style.pupil_share + 0.08, style.pupil_share - 0.08, radius);
        (style.iris.unwrap_or(self.ball.iris) * fibres * ring)
            .lerp(&Colour::repeat(style.pupil), pupil)
    }

    /// The portrait's colour for a point, without the lids' shade, and how far it can be trusted.
    /// Its iris moves with the eyeball, its corners with the lids, and the white stretches between.
    fn photographed(&self, photograph: &Photograph, point: &Vec3, ray: &Vec3) -> (Colour, f32) {
        let (eye, lids, rest) = (&self.eye, self.lids, self.rest_lids);
        // Through the cornea, the iris seems to lie about in the plane of the limbus.
        let height = (point - eye.limbus).dot(&eye.axis).max(0.0);
        let offset = point - eye.limbus + ray * (height / (-ray.dot(&eye.axis)).max(0.3));
        let left = Vec3::y().cross(&eye.axis).normalize();
        let on_eye = Vec2::new(offset.dot(&left), offset.dot(&eye.axis.cross(&left)));
        let with_eye = photograph.irises[self.side] + on_eye.push(0.0);

        let along = lids.along(point.x);
        let open = (lids.upper(along).y - lids.lower(along).y).max(0.5);
        let with_lids =
            rest.lower(along).lerp(&rest.upper(along), (point.y - lids.lower(along).y) / open);
        let corner = if along < lids.along(eye.limbus.x) { lids.inner } else { lids.outer };
        let room = ((corner.x - point.x).abs() - 1.5).max(0.0);
        let beside = (on_eye.x.abs() - eye.iris_radius - 0.6).max(0.0);
        let source = with_eye.lerp(&with_lids, beside / (beside + room).max(1e-3));

        // Beside a lid, the portrait's pixels are part skin.
        let blur = 0.3 + 0.6 * photograph.pose.pixel_size();
        let wanted = lids.clearance(point).clamp(0.0, blur);
        let trust = ramp(wanted - 0.7, wanted, rest.clearance(&source));
        let colour = self.head.texture.at(photograph.pose.texel(&source));
        (colour / self.shade(&source, rest), trust)
    }
}
