//! The light on a face, on top of what its texture already holds: a sky of many directions, of
//! which the brow and the nose hide some from each point.

use std::sync::LazyLock;

use nalgebra::{SMatrix, SVector};

use super::canvas::Canvas;
use super::{Dice, Vec3, heading};
use crate::geometry::View;

/// One bit for each direction of the sky that a point can see.
pub type OpenSky = u64;
const DIRECTIONS: usize = OpenSky::BITS as usize;

/// Spread evenly over the half of the sphere in front of the face, and a little behind it.
static SKY: LazyLock<[Vec3; DIRECTIONS]> = LazyLock::new(|| {
    const GOLDEN_ANGLE: f32 = 2.399_963;
    std::array::from_fn(|index| {
        let z = 1.0 - 1.15 * (index as f32 + 0.5) / DIRECTIONS as f32;
        let (y, x) = (index as f32 * GOLDEN_ANGLE).sin_cos();
        (Vec3::new(x, y, 0.0) * (1.0 - z * z).sqrt()) + Vec3::z() * z
    })
});

/// What each vertex sees of the sky, from one depth picture a direction.
pub fn open_sky(vertices: &[Vec3], triangles: &[[usize; 3]]) -> Vec<OpenSky> {
    const DISTANCE: f32 = 5000.0;
    /// Keeps a slanted surface from shading itself.
    const TOLERANCE: f32 = 2.5;
    let mut open = vec![0; vertices.len()];
    for (bit, direction) in SKY.iter().enumerate() {
        let across = Vec3::y().cross(direction);
        let view = View::toward(&-direction.cast(), &across.cast(), DISTANCE.into(), [400; 2]);
        let mut canvas = Canvas::new(direction * DISTANCE, &view, 1);
        let mesh = canvas.framed(vertices, triangles);
        canvas.rasterize(&mesh);
        for (open, vertex) in open.iter_mut().zip(vertices) {
            let seen = canvas.project(vertex);
            *open |=
                OpenSky::from(seen.z < canvas.depths[canvas.index(seen.xy())] + TOLERANCE) << bit;
        }
    }
    open
}

#[derive(Clone)]
pub struct Lamp {
    pub direction: Vec3,
    /// Its share of the light, where an even sky has 1.
    strength: f32,
    /// 1 − cos of the angle that its reflection in the cornea spans.
    pub spread: f32,
    pub glint: f32,
}

#[derive(Clone)]
pub struct Light {
    /// The light from each direction, as a row along it.
    sky: SMatrix<f32, DIRECTIONS, 3>,
    /// The share that reaches every point alike. With 1 the texture shows as it is.
    fill: f32,
    pub lamps: [Lamp; 2],
    /// How much skin shines.
    gloss: f32,
    /// How much darker the skin around the eyes is.
    pub socket_shadow: f32,
}

impl Light {
    /// `overhead` is how much brighter the sky is above than level.
    fn new(lamps: [Lamp; 2], overhead: f32, fill: f32, gloss: f32, socket_shadow: f32) -> Self {
        let sky = SKY.map(|direction| {
            let lobe = |lamp: &Lamp| {
                lamp.strength * 10.0 * (20.0 * (direction.dot(&lamp.direction) - 1.0)).exp()
            };
            direction * ((overhead * direction.y).exp() + lamps.iter().map(lobe).sum::<f32>())
        });
        let on_the_face: f32 = sky.iter().map(|light| light.z.max(0.0)).sum();
        let sky = SMatrix::from_fn(|direction, axis| sky[direction][axis] / on_the_face);
        Self { sky, fill, lamps, gloss, socket_shadow }
    }

    pub fn frontal() -> Self {
        let lamp = |yaw, pitch, strength, glint| Lamp {
            direction: heading(yaw, pitch),
            strength,
            spread: 0.02,
            glint,
        };
        Self::new([lamp(25.0, 30.0, 1.5, 0.7), lamp(-40.0, 5.0, 0.7, 0.0)], 0.0, 0.15, 0.04, 0.1)
    }

    pub fn random(dice: &mut Dice) -> Self {
        let lamps = [2.0, 0.0].map(|level: f32| Lamp {
            direction: heading(dice.between(-90.0, 90.0), dice.between(-25.0, 70.0)),
            strength: (level + dice.between(-2.0, 1.5)).exp(),
            spread: dice.between(0.07, 0.3).powi(2),
            glint: dice.sometimes(0.6, 0.1, 1.0),
        });
        let fill = dice.between(0.15, 1.0).powi(3);
        let (gloss, shadow) = (dice.sometimes(0.6, 0.0, 0.2), dice.sometimes(0.5, 0.0, 0.45));
        Self::new(lamps, dice.between(-0.3, 2.0), fill, gloss, shadow)
    }

    /// The lamp beside an infrared camera.
    pub fn from_camera(direction: Vec3, dice: &mut Dice) -> Self {
        let lamp = Lamp { direction, strength: 10.0, spread: 0.01, glint: dice.between(0.2, 0.5) };
        Self::new([lamp.clone(), lamp], 0.0, dice.between(0.1, 0.6), dice.between(0.0, 0.1), 0.0)
    }

    /// The factor on a gamma-encoded colour.
    pub fn diffuse(&self, normal: &Vec3, open: OpenSky) -> f32 {
        let visible = SVector::<f32, DIRECTIONS>::from_fn(|bit, _| (open >> bit & 1) as u8 as f32);
        let direct = (self.sky * normal).map(|light| light.max(0.0)).dot(&visible);
        (self.fill + (1.0 - self.fill) * direct).sqrt()
    }

    pub fn shine(&self, normal: &Vec3, ray: &Vec3) -> f32 {
        let halfway = (self.lamps[0].direction - ray).normalize();
        self.gloss * normal.dot(&halfway).max(0.0).powi(24)
    }
}
