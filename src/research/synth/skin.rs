//! The skin's colour: its texture, what is painted around the eyes, and the light on it.

use super::canvas::FramedMesh;
use super::lids::Lids;
use super::{Colour, Dice, Head, HeadModel, Scene, Vec3, bell, ramp};

/// How the skin right around the eye's opening looks.
#[derive(Clone)]
pub struct LidStyle {
    /// Darkness and width of the line along the upper lashes.
    liner: (f32, f32),
    /// Darkness of the wedge beyond the outer corner.
    wing: f32,
    lower_liner: f32,
    /// How much of the lower lid's wet margin shows, and its brightness against the skin's.
    wet_rim: (f32, f32),
    /// How much of the crease and the wrinkles is smoothed away, as on a young or a single lid.
    smoothness: f32,
    /// Darkness and height of a crease that is painted on instead.
    crease: (f32, f32),
    unfolded_gain: f32,
}

impl LidStyle {
    pub fn plain() -> Self {
        Self {
            liner: (0.45, 1.0),
            wing: 0.15,
            lower_liner: 0.1,
            wet_rim: (0.3, 1.2),
            smoothness: 0.0,
            crease: (0.0, 3.0),
            unfolded_gain: 1.0,
        }
    }

    /// Changes the texture by `amount`, from 0 to 1.
    pub fn random(amount: f32, single_lids: bool, dice: &mut Dice) -> Self {
        let smoothness = amount * dice.sometimes(if single_lids { 0.85 } else { 0.4 }, 0.3, 1.0);
        Self {
            liner: (
                amount * dice.between(0.1, 0.85),
                dice.between(0.6, 1.9) + dice.sometimes(0.1, 0.0, 1.2),
            ),
            wing: amount * dice.sometimes(0.7, 0.0, 0.6),
            lower_liner: amount * dice.sometimes(0.35, 0.0, 0.5),
            wet_rim: (amount * dice.sometimes(0.75, 0.0, 0.9), dice.between(0.8, 1.35)),
            smoothness,
            crease: (smoothness * dice.sometimes(0.65, 0.1, 0.55), dice.between(1.8, 5.5)),
            unfolded_gain: dice.between(0.8, 1.2) + dice.sometimes(0.1, -0.3, 0.3),
        }
    }

    /// The colour of the lower lid's margin on one side of a head.
    pub fn margin(&self, head: &Head, side: usize) -> Colour {
        head.lid_colours[side] * self.wet_rim.1
    }

    /// Paints what a texture from one open-eyed picture cannot know: the lids' margins, and the
    /// skin that unfolds as the upper lid comes down.
    pub fn paint(&self, texture: Colour, point: &Vec3, head: &Head, lids: &[Lids; 2]) -> Colour {
        let side = usize::from(point.x > 0.0);
        let (lids, rest) = (&lids[side], &head.lids[side]);
        let along = lids.along(point.x);
        if !(-0.06..1.3).contains(&along)
            || point.z < lids.outer.z - 12.0
            || lids.clearance(point) < -16.0
        {
            return texture;
        }
        let (upper, lower) = (lids.upper(along).y, lids.lower(along).y);
        let plain = head.lid_colours[side] * self.unfolded_gain;
        let painted = if point.y > (upper + lower) / 2.0 - 0.3 {
            let (above, drop) = (point.y - upper, (rest.upper(along).y - upper).max(0.0));
            let unfolded = 0.85 * ramp(0.5, 3.5, drop) * ramp(drop + 3.0, drop * 0.7, above);
            let smoothed = self.smoothness * ramp(12.0, 6.0, above);
            let skin = texture.lerp(&plain, unfolded.max(smoothed) * ramp(0.4, 1.5, above));
            // The fold follows the lid about half of the way.
            let fold = self.crease.1 + 0.5 * (rest.upper(along).y - upper);
            let liner = self.liner.0 * ramp(self.liner.1 + 0.6, self.liner.1 - 0.6, above);
            skin * (1.0 - liner) * (1.0 - self.crease.0 * bell(above - fold, 0.7))
        } else {
            let below = lower - point.y;
            let young = texture.lerp(&plain, 0.6 * self.smoothness * ramp(15.0, 6.0, below));
            let wet = young.lerp(&self.margin(head, side), self.wet_rim.0 * ramp(1.4, 0.5, below));
            wet * (1.0 - self.lower_liner * bell(below - 1.5, 0.6))
        };
        let wing = self.wing * bell(along - 1.0, 0.13) * bell(point.y - upper - 0.3, 1.5);
        texture.lerp(&painted, ramp(-0.06, 0.12, along) * ramp(1.12, 0.95, along)) * (1.0 - wing)
    }
}

/// For each vertex, the factor on its colour and the shine that is added to it.
pub fn lighting(
    model: &HeadModel,
    vertices: &[Vec3],
    mesh: &FramedMesh,
    lids: &[Lids; 2],
    scene: &Scene,
    camera: &Vec3,
) -> Vec<(f32, f32)> {
    let mut normals = vec![Vec3::zeros(); vertices.len()];
    for &[a, b, c] in &mesh.triangles {
        let normal = (vertices[b] - vertices[a]).cross(&(vertices[c] - vertices[a]));
        [a, b, c].into_iter().for_each(|vertex| normals[vertex] += normal);
    }
    let lit = |(vertex, normal): (usize, &Vec3)| {
        let Some(normal) = normal.try_normalize(0.0) else { return (0.0, 0.0) };
        let (point, exposure) = (&vertices[vertex], model.exposure[vertex]);
        let diffuse = scene.light.diffuse(&normal, model.open_sky[vertex])
            * socket_shade(point, &lids[usize::from(point.x > 0.0)], scene)
            * exposure;
        (diffuse, scene.light.shine(&normal, &(point - camera).normalize()) * diffuse)
    };
    normals.iter().enumerate().map(lit).collect()
}

pub fn socket_shade(point: &Vec3, lids: &Lids, scene: &Scene) -> f32 {
    let offset = (point - lids.centre()).component_div(&Vec3::new(19.0, 12.0, 25.0));
    1.0 - scene.light.socket_shadow * bell(offset.norm(), 1.0)
}
