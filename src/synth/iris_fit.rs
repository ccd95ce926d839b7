//! Finds a portrait's lids and irises: MediaPipe's iris model, then a search over the pixels.

use anyhow::Result;

use super::head::Texture;
use super::lids::Lids;
use super::{Colour, Vec2, Vec3};
use crate::camera::{Camera, Frame, Tone, View};
use crate::faces::landmarks::{EYE_CORNERS, Landmarks};
use crate::faces::runtime::FaceModel;

const INPUT: u32 = 64;
/// The model was trained on crops this many eye widths wide.
const MARGIN: f64 = 2.3;
/// The model's points along each lid, from the inner corner to the outer.
const UPPER_LID: [usize; 9] = [8, 15, 14, 13, 12, 11, 10, 9, 0];
const LOWER_LID: [usize; 9] = [8, 7, 6, 5, 4, 3, 2, 1, 0];

/// One eye of a portrait, in pixels.
pub struct EyeOutline {
    pub upper: [Vec2; 9],
    pub lower: [Vec2; 9],
    pub iris: Vec2,
}

pub struct IrisFinder(FaceModel);

impl IrisFinder {
    pub fn load() -> Result<Self> {
        FaceModel::load("iris_landmark", 0.0..=1.0).map(Self)
    }

    pub fn find(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        face: &Landmarks,
        side: usize,
    ) -> Result<EyeOutline> {
        let [from, to] = [0, 1].map(|corner| face.0[EYE_CORNERS[2 * side + corner]].normalize());
        let view = View::toward(
            &(from + to),
            &(to - from),
            f64::from(INPUT) / (MARGIN * (to - from).norm()),
            [INPUT; 2],
        );
        let mut crop = view.capture(frame, camera, Tone::Bgr)?;
        // The model knows right eyes only.
        let mirrored = side == 1;
        if mirrored {
            opencv::core::flip(&crop.clone(), &mut crop, 1)?;
        }
        let [contour, iris] = self.0.run(&crop)?;
        let rays: Vec<_> = (contour.chunks(3).take(16).chain([&iris[..3]]))
            .map(|p| (f64::from(p[0]), f64::from(p[1])))
            .map(|(x, y)| view.ray(if mirrored { f64::from(INPUT) - x } else { x } - 0.5, y - 0.5))
            .collect();
        let pixels: Vec<Vec2> = camera.project(&rays)?.iter().map(|p| p.coords.cast()).collect();
        Ok(EyeOutline {
            upper: UPPER_LID.map(|i| pixels[i]),
            lower: LOWER_LID.map(|i| pixels[i]),
            iris: pixels[16],
        })
    }
}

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
