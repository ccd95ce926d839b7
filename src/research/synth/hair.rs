//! Hair that stands off the skin, drawn strand by strand: lashes and a fringe.

use super::canvas::Canvas;
use super::lids::Lids;
use super::{Colour, Dice, Vec3, heading};

#[derive(Clone)]
pub struct Lashes {
    length: f32,
    thickness: f32,
    /// Degrees above level at which they leave the lid, and that they curl by.
    lift: f32,
    curl: f32,
    colour: Colour,
}

impl Lashes {
    pub fn plain() -> Self {
        Self { length: 6.0, thickness: 0.09, lift: 0.0, curl: 45.0, colour: Colour::repeat(0.08) }
    }

    /// With a `density` of 0, the lashes are mostly those in the texture.
    pub fn random(density: f32, dice: &mut Dice) -> Self {
        Self {
            length: dice.between(4.0, 9.5),
            thickness: (0.3 + 0.7 * density)
                * (dice.between(0.04, 0.2) + dice.sometimes(0.15, 0.0, 0.3)),
            lift: dice.between(-25.0, 15.0),
            curl: dice.between(10.0, 70.0),
            colour: Colour::repeat(dice.between(0.02, 0.16)),
        }
    }

    /// `drop` is how far the upper lid has come down from rest; its lashes tilt with it.
    pub fn draw(&self, canvas: &mut Canvas, lids: &Lids, drop: f32, dice: &mut Dice) {
        let outward = (lids.outer.x - lids.inner.x).signum();
        for lash in 0..80 {
            let along = dice.between(0.12, 1.0);
            let thickness = self.thickness * if lash < 60 { 1.0 } else { 0.5 };
            let (root, length, pitch, curl) = if lash < 60 {
                (
                    lids.upper(along) + Vec3::new(0.0, 0.5, 1.2),
                    self.length,
                    self.lift - 6.5 * drop,
                    self.curl,
                )
            } else {
                (lids.lower(along) + Vec3::new(0.0, -1.0, 0.8), self.length * 0.5, -25.0, -30.0)
            };
            let step = length * dice.between(0.6, 1.0) * (0.55 + 1.8 * along * (1.0 - along)) / 2.0;
            let (yaw, pitch) =
                (outward * (along - 0.35) * 70.0 + dice.normal(9.0), pitch + dice.normal(8.0));
            let middle = root + heading(yaw, pitch) * step;
            let tip = middle + heading(yaw, pitch + curl) * step;
            canvas.stroke(&[root, middle], thickness, self.colour);
            canvas.stroke(&[middle, tip], thickness * 0.6, self.colour);
        }
    }
}

/// Strands over the forehead and down the temples of the face around `origin`.
pub fn draw_fringe(canvas: &mut Canvas, origin: &Vec3, dice: &mut Dice) {
    let colour =
        Colour::new(0.7, 0.85, 1.0) * (dice.between(0.03, 0.15) + dice.sometimes(0.25, 0.0, 0.5));
    let (end, slant, sweep) = (dice.between(7.0, 24.0), dice.normal(0.12), dice.normal(0.25));
    let parting = dice.sometimes(0.4, 20.0, 55.0);
    for _ in 0..dice.between(40.0, 260.0) as usize {
        let x = dice.between(-72.0, 72.0);
        let lowest = if x.abs() > 54.0 {
            -45.0
        } else {
            (end + slant * x).max(5.0) + dice.normal(4.0).abs()
        };
        let lean = sweep + dice.normal(0.1);
        let at = |y: f32| {
            origin + Vec3::new(x + lean * (y - lowest) * 0.5, y, 24.0 - 45.0 * (x / 68.0).powi(4))
        };
        if x.abs() >= parting {
            canvas.stroke(
                &[at(50.0), at((50.0 + lowest) / 2.0), at(lowest)],
                dice.between(0.2, 1.3),
                colour * dice.between(0.6, 1.5),
            );
        }
    }
}
