//! Moves the lids, brows and cheeks of a photo and leaves its irises, as talking or wincing does.
//!
//! The gaze stays, so the network learns not to follow such movements. Lengths are millimetres in
//! the patch, with y down.

use super::patches::{Eye, LID_POINTS, Place};
use crate::research::synth::{Dice, ramp};

/// The share of its opening that an eye keeps at least.
const NARROWEST: f32 = 0.3;

/// How far each part moves in one picture. Both eyes share it.
pub struct Expression {
    upper_lid: f32,
    lower_lid: f32,
    brow: f32,
    cheek: f32,
    /// How far above and below the eye the skin follows the lids.
    reach: [f32; 2],
    /// The share of the lids' movement that the corners take part in.
    corners: f32,
}

impl Expression {
    /// `strength` scales all movements.
    pub fn random(strength: f32, dice: &mut Dice) -> Self {
        let (droop, squint) = (dice.sometimes(0.08, -0.4, 1.0), dice.sometimes(0.15, -0.2, 0.6));
        Self {
            upper_lid: strength * (dice.normal(0.1) + droop),
            lower_lid: strength * (dice.normal(0.1) - squint),
            brow: strength * dice.normal(0.4),
            cheek: strength * (dice.normal(0.2) - squint),
            reach: [dice.between(5.0, 11.0), dice.between(4.0, 10.0)],
            corners: dice.between(0.0, 0.3),
        }
    }

    /// What happens to the column of pixels at `x`.
    pub fn column(&self, eyes: &[Eye; 2], x: f32) -> Column {
        let eye = &eyes[usize::from(x > (eyes[0].upper[0].x + eyes[1].upper[0].x) / 2.0)];
        let (inner, outer) = (eye.upper[0].x, eye.upper[LID_POINTS - 1].x);
        let (left, width) = (inner.min(outer), (outer - inner).abs().max(1.0));
        let beside = (left - x).max(x - left - width);
        let arch = 1.0 - (2.0 * (x - left) / width - 1.0).abs().min(1.0).powf(2.5);
        let share = arch + (1.0 - arch) * self.corners * ramp(7.0, 0.0, beside);

        // The lids' own dark edges go with them, so the opening is taken a little smaller.
        let (upper, lower) = (height(&eye.upper, x), height(&eye.lower, x));
        let opening = (lower - upper - 0.8).max(0.2);
        let (top, bottom) = ((upper + lower - opening) / 2.0, (upper + lower + opening) / 2.0);
        let new_bottom = bottom + self.lower_lid * share;
        let new_top = (top + self.upper_lid * share).min(new_bottom - NARROWEST * opening);
        // The eyeball stays, unless that would show a part of it which the photo does not have.
        let on_eyeball = |part: f32| {
            let (y, spare) = (new_top + part * (new_bottom - new_top), 0.3 * opening);
            (y, y.max(top + spare * part).min(bottom - spare * (1.0 - part)))
        };
        let above = top.min(new_top) - self.reach[0];
        let below = bottom.max(new_bottom) + self.reach[1];
        let after_and_before = [
            (above, above - self.brow * ramp(14.0, 0.0, beside)),
            (new_top, top),
            on_eyeball(0.25),
            on_eyeball(0.75),
            (new_bottom, bottom),
            (below, below - self.cheek * ramp(14.0, 0.0, beside)),
        ];
        Column {
            x,
            shifts: after_and_before.map(|(after, before)| Place::new(after, before - after)),
        }
    }
}

pub struct Column {
    x: f32,
    /// From the brow to the cheek: a height, and how much lower its pixel lies in the photo.
    shifts: [Place; 6],
}

impl Column {
    /// Where the pixel at this height comes from.
    pub fn source(&self, y: f32) -> Place {
        Place::new(self.x, y + height(&self.shifts, y))
    }
}

/// The y at `x` of the line through points that are in order of x, either way. It is level beyond
/// its ends.
fn height<const N: usize>(points: &[Place; N], x: f32) -> f32 {
    for pair in points.windows(2) {
        let share = (x - pair[0].x) / (pair[1].x - pair[0].x);
        if (0.0..=1.0).contains(&share) {
            return pair[0].y + share * (pair[1].y - pair[0].y);
        }
    }
    let (first, last) = (points[0], points[N - 1]);
    if (x - first.x).abs() < (x - last.x).abs() { first.y } else { last.y }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lid_comes_down_over_an_iris_that_stays() {
        let eyes = [-1.0, 1.0].map(|side: f32| {
            let lid = |bulge: f32| {
                std::array::from_fn(|step| {
                    let along = step as f32 / 8.0;
                    Place::new(side * (17.0 + 28.0 * along), bulge * 4.0 * along * (1.0 - along))
                })
            };
            Eye { upper: lid(-5.4), lower: lid(4.4) }
        });
        let still = Expression::random(0.0, &mut Dice::new(1, "test", 0));
        let droop = Expression { upper_lid: 1.0, ..still };
        for (x, y, from) in
            [(31.0, -4.0, -5.0), (-31.0, -4.0, -5.0), (31.0, 0.0, 0.0), (0.0, -4.0, -4.0)]
        {
            assert!(
                (droop.column(&eyes, x).source(y) - Place::new(x, from)).norm() < 0.01,
                "{x} {y}"
            );
        }
    }
}
