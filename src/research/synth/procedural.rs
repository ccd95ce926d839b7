//! Procedural heads, which resemble no real person: a random shape with painted skin.

use super::eyeball::Eyeball;
use super::head::Texture;
use super::lids::Lids;
use super::{Colour, Dice, Head, HeadModel, Vec2, Vec3, bell, ramp};

/// The texture is the neutral head seen from the front: its corner, size and pixels a millimetre.
const TOP_LEFT: [f32; 2] = [-100.0, 150.0];
const SIZE: [usize; 2] = [400, 640];
const RESOLUTION: f32 = 2.0;

/// The colours and proportions that the painting uses.
struct Complexion {
    skin: Colour,
    hair: Colour,
    brow_height: f32,
    brow_thickness: f32,
    brow_density: f32,
    crease_height: f32,
    crease_depth: f32,
    socket_depth: f32,
}

impl Head {
    /// ICT's mean head.
    pub fn average(model: &HeadModel) -> Self {
        let complexion = Complexion {
            skin: Colour::new(0.52, 0.62, 0.8),
            hair: Colour::new(0.1, 0.13, 0.19),
            brow_height: 0.0,
            brow_thickness: 3.6,
            brow_density: 0.8,
            crease_height: 3.2,
            crease_depth: 0.3,
            socket_depth: 0.15,
        };
        painted(
            model,
            model.neutral.clone(),
            &complexion,
            Colour::new(0.13, 0.2, 0.3),
            &mut Dice::new(0, "average", 0),
        )
    }

    pub fn procedural(model: &HeadModel, dice: &mut Dice) -> Self {
        let weights: Vec<_> = model.identity.iter().map(|_| dice.normal(0.9)).collect();
        let complexion = Complexion {
            skin: Colour::new(0.15, 0.2, 0.3)
                .lerp(&Colour::new(0.68, 0.75, 0.9), dice.between(0.0, 1.0)),
            hair: Colour::new(0.55, 0.75, 1.0)
                * (dice.between(0.04, 0.2) + dice.sometimes(0.25, 0.0, 0.35)),
            brow_height: dice.between(-5.0, 3.0),
            brow_thickness: dice.between(2.0, 5.5),
            brow_density: dice.between(0.3, 1.0),
            crease_height: dice.between(1.5, 5.0),
            crease_depth: dice.sometimes(0.7, 0.1, 0.45),
            socket_depth: dice.between(0.03, 0.28),
        };
        let iris = Colour::new(0.08, 0.12, 0.2)
            .lerp(&Colour::new(0.5, 0.45, 0.36), dice.sometimes(0.5, 0.0, 1.0));
        painted(model, model.person(&weights), &complexion, iris, dice)
    }
}

fn painted(
    model: &HeadModel,
    vertices: Vec<Vec3>,
    complexion: &Complexion,
    iris: Colour,
    dice: &mut Dice,
) -> Head {
    let neutral_lids = Lids::of(&model.rims[1], &model.neutral);
    let noise = Texture {
        width: 256,
        height: 256,
        bgr: (0..3 * 256 * 256).map(|_| dice.index(256) as u8).collect(),
    };
    let bgr = (0..SIZE[0] * SIZE[1]).flat_map(|index| {
        let at = Vec2::new(
            TOP_LEFT[0] + (index % SIZE[0]) as f32 / RESOLUTION,
            TOP_LEFT[1] - (index / SIZE[0]) as f32 / RESOLUTION,
        );
        <[f32; 3]>::from(complexion.colour(at, &neutral_lids, &noise))
            .map(|value| (value * 255.0) as u8)
    });
    let texture = Texture { width: SIZE[0], height: SIZE[1], bgr: bgr.collect() };
    let texels = model
        .neutral
        .iter()
        .map(|v| Vec2::new(v.x - TOP_LEFT[0], TOP_LEFT[1] - v.y) * RESOLUTION)
        .collect();
    let eyeballs = model.rims.each_ref().map(|rim| {
        let lids = Lids::of(rim, &vertices);
        let y = lids.lower(0.5).y + 0.58 * lids.opening();
        let limbus =
            Vec3::new(lids.centre().x + lids.outer.x.signum(), y, Eyeball::limbus_z(&lids));
        Eyeball {
            limbus,
            iris_radius: 5.8,
            iris,
            sclera: Colour::new(0.74, 0.76, 0.8).lerp(&complexion.skin, 0.25),
        }
    });
    Head::new(model, vertices, texels, texture, eyeballs, Vec3::z())
}

impl Complexion {
    /// The colour at a point of the neutral face. `lids` are its left eye's.
    fn colour(&self, at: Vec2, lids: &Lids, noise: &Texture) -> Colour {
        let grain = |across: f32, down: f32| {
            noise.at(Vec2::new(at.x / across, at.y / down).map(|v| (v + 128.0).rem_euclid(255.0))).x
                - 0.5
        };
        let (x, y) = (at.x.abs(), at.y);
        let spot = |centre: [f32; 2], size: [f32; 2]| {
            bell(((x - centre[0]) / size[0]).hypot((y - centre[1]) / size[1]), 1.0)
        };
        let along = lids.along(x);
        let over_eye = ramp(-0.1, 0.15, along) * ramp(1.2, 0.9, along);

        let mottling =
            1.0 + 0.07 * grain(11.0, 11.0) + 0.05 * grain(3.0, 3.0) + 0.06 * grain(0.8, 0.8);
        let shading = (1.0
            - self.socket_depth
                * (spot([29.0, 37.0], [15.0, 9.0]) + 0.7 * spot([16.0, 37.0], [4.0, 7.0])))
            * (1.0
                - self.crease_depth
                    * over_eye
                    * bell(y - lids.upper(along).y - self.crease_height, 0.7))
            * (1.0 - 0.08 * over_eye * bell(y - lids.lower(along).y + 4.5, 1.0))
            * (1.0 - 0.65 * spot([8.5, -7.5], [3.5, 1.8]))
            * (1.0 - 0.7 * ramp(27.0, 22.0, x) * bell(y + 33.6 + (x / 20.0).powi(2), 0.8));
        let lips = ramp(1.15, 0.8, (x / 25.0).hypot((y + 34.3) / 9.5));
        let blush = lips + 0.25 * spot([42.0, 5.0], [16.0, 16.0]);
        let skin = self.skin.lerp(&self.skin.component_mul(&Colour::new(0.8, 0.7, 0.9)), blush)
            * mottling
            * shading;

        let brow_line = 57.5 + self.brow_height - 0.011 * (x - 35.0).powi(2);
        let brow_width = self.brow_thickness * (1.15 - 0.7 * ramp(30.0, 60.0, x));
        let brow = ramp(1.4, 0.5, (y - brow_line).abs() / brow_width)
            * ramp(7.0, 15.0, x)
            * ramp(60.0, 52.0, x);
        let hairline = 103.0 - 62.0 * (x / 72.0).powi(6).min(1.0) + 5.0 * grain(1.5, 9.0);
        let hair = (brow * self.brow_density * (1.0 + 0.9 * grain(1.6, 0.6))).max(ramp(
            -2.0,
            3.0,
            y - hairline,
        ));
        let shirt = ramp(-128.0, -131.0, y - 0.004 * x * x);
        skin.lerp(&(self.hair * (1.0 + 0.7 * grain(0.8, 9.0))), hair.min(1.0))
            .lerp(&Colour::new(0.45, 0.3, 0.18), shirt)
    }
}
