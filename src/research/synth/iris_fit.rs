//! Finds an iris's edge and colour in a portrait's pixels.

use super::head::Texture;
use super::lids::Lids;
use super::{Colour, Vec2, Vec3};

/// A portrait's eye, addressed in the head's millimetres.
pub struct EyePicture<'a, F> {
    pub texture: &'a Texture,
    pub texel_of: F,
    pub lids: &'a Lids,
}

impl<F: Fn(&Vec3) -> Vec2> EyePicture<'_, F> {
    fn at(&self, point: &Vec3) -> Colour {
        self.texture.at((self.texel_of)(point))
    }

    /// The centre and radius, near `guess`, of the circle with the sharpest dark-to-light edge.
    pub fn limbus(&self, guess: Vec3) -> (Vec3, f32) {
        let steps = |reach: i32| (-reach..=reach).map(|step| step as f32 * 0.15);
        let mut best = (f32::MIN, guess, 5.8);
        for shift in steps(8).flat_map(|x| steps(10).map(move |y| Vec3::new(x, y, 0.0))) {
            for growth in steps(4) {
                let (centre, radius) = (guess + shift, 5.65 + growth);
                let doubt = 0.04 * shift.norm_squared() + 0.15 * growth.powi(2);
                let score = self.edge_strength(&centre, radius) * (1.0 - doubt);
                if score > best.0 {
                    best = (score, centre, radius);
                }
            }
        }
        (best.1, best.2)
    }

    fn edge_strength(&self, centre: &Vec3, radius: f32) -> f32 {
        // Lids hide the top and the bottom, and their own edges would pass for the limbus.
        let outward = (-6..=3).map(|step| (step as f32 * 9.0).to_radians().sin_cos());
        let both_sides = outward.flat_map(|(y, x)| [Vec3::new(x, y, 0.0), Vec3::new(-x, y, 0.0)]);
        let steps: Vec<_> = both_sides
            .filter(|out| self.lids.clearance(&(centre + out * (radius + 0.6))) > 0.2)
            .map(|out| {
                (self.at(&(centre + out * (radius + 0.6)))
                    - self.at(&(centre + out * (radius - 0.6))))
                .z
            })
            .collect();
        steps.iter().sum::<f32>() / steps.len().max(10) as f32
    }

    /// The colour at this quantile of brightness, in the open part of a ring around `centre`.
    pub fn ring_colour(
        &self,
        centre: &Vec3,
        radii: std::ops::Range<f32>,
        quantile: f32,
    ) -> Option<Colour> {
        let grid = (-20..=20)
            .flat_map(|x| (-10..=10).map(move |y| Vec3::new(x as f32, y as f32, 0.0) * 0.5));
        let mut colours: Vec<_> = grid
            .filter(|offset| {
                radii.contains(&offset.norm()) && self.lids.clearance(&(centre + offset)) > 0.7
            })
            .map(|offset| self.at(&(centre + offset)))
            .collect();
        colours.sort_by(|a, b| a.sum().total_cmp(&b.sum()));
        colours.get((colours.len() as f32 * quantile) as usize).copied()
    }
}
