//! The lids and brows: a random expression, and how they follow the gaze.

use strum::{EnumCount, IntoEnumIterator};

use super::lids::Lids;
use super::shapes::Shape::{self, *};
use super::{Dice, Head, HeadModel, SIDES, Vec3, ramp, yaw_and_pitch};

type Weights = [f32; Shape::COUNT];

/// Millimetres that the middle of a lid travels at weight 1.
const BLINK_TRAVEL: f32 = 7.7;
const WIDE_TRAVEL: f32 = 3.0;
const SQUINT_TRAVEL: f32 = 1.9;
/// An eye that is not closed is at least this open: looking ahead, and looking far down.
const NARROWEST: [f32; 2] = [3.0, 1.8];

#[derive(Clone)]
pub struct Expression {
    mood: Weights,
    /// How much more than average the upper and the lower lid follow the gaze.
    follow: [f32; 2],
    pub closed: bool,
}

impl Expression {
    pub fn neutral() -> Self {
        Self { mood: [0.0; Shape::COUNT], follow: [1.0; 2], closed: false }
    }

    pub fn has_single_lids(&self) -> bool {
        self.mood[InnerFold as usize] > 0.0
    }

    /// Millimetres that the eyeballs are farther forward, with their lids.
    pub fn protrusion(&self) -> f32 {
        self.mood[Protrude as usize]
    }

    /// Changes the lids' shape by `change`, from 0 to 1.
    pub fn random(change: f32, dice: &mut Dice) -> Self {
        let mut mood = [0.0; Shape::COUNT];
        let closed = dice.chance(0.06);
        let mut add = |shape: Shape, weight: f32| mood[shape as usize] += weight;
        let relaxed = change.sqrt();
        add(Wide, relaxed * (dice.normal(0.2) + 0.1) + dice.sometimes(0.05, -0.4, 0.6));
        // Most portraits smile, which raises the lower lid: a negative squint lowers it again.
        add(Squint, relaxed * dice.between(-0.8, -0.1) + dice.sometimes(0.1, 0.0, 0.9));
        add(BrowDown, dice.sometimes(0.2, 0.0, 0.7));
        add(BrowInnerUp, change * dice.sometimes(0.3, 0.0, 0.6));
        add(BrowOuterUp, change * dice.sometimes(0.4, 0.0, 0.7));
        // The landmarks that heads are fitted to vary less than real eyes do.
        let both = dice.normal(0.6) + 0.35;
        add(CornerDrop, relaxed * (dice.normal(0.8) + 0.2 + both));
        add(Slant, relaxed * (dice.normal(1.0) + 0.2 - both));
        add(Arch, change * (dice.normal(0.5) + 0.2));
        add(Lengthen, change * (dice.normal(0.7) + 0.5));
        add(Protrude, dice.normal(1.5));
        add(Flatten, dice.normal(0.35));
        // Few portraits have the lids and the flatter face that are common in East Asia.
        if dice.chance(0.45 * change) {
            add(InnerFold, dice.between(0.0, 0.2));
            add(CornerDrop, dice.between(0.5, 2.2));
            add(Slant, dice.between(-0.5, 0.5));
            add(Flatten, dice.between(0.1, 0.7));
            add(BrowOuterUp, dice.between(0.0, 0.5));
        }
        if closed {
            // Laughing or wincing shuts the eyes from below.
            add(Squint, dice.sometimes(0.35, 0.5, 2.5));
        } else if dice.chance(0.12) {
            // Half a blink, a wince or a stare moves the lids and leaves the gaze.
            let strength = dice.between(0.3, 1.0);
            let shapes: &[_] = match dice.index(3) {
                0 => &[(Blink, 0.55)],
                1 => &[(Squint, 1.4), (BrowDown, 0.8), (Blink, 0.15)],
                _ => &[(Wide, 0.8), (BrowInnerUp, 0.8), (BrowOuterUp, 0.8)],
            };
            shapes.iter().for_each(|(shape, weight)| add(*shape, weight * strength));
        }
        Self { mood, follow: [dice.between(0.8, 1.2), dice.between(0.7, 1.3)], closed }
    }

    /// How the lids on the side with this sign of x follow a gaze. On real eyes the upper lid
    /// moves about 0.16 mm a degree, and the lower one less than half of that.
    fn following(&self, gaze: &Vec3, sign: f32) -> Weights {
        let (yaw, pitch) = yaw_and_pitch(gaze);
        let (up, down) = (pitch.max(0.0) * self.follow[0], -pitch.min(0.0) * self.follow[0]);
        let mut weights = [0.0; Shape::COUNT];
        weights[LookDown as usize] = down / 40.0;
        weights[LookUp as usize] = up / 22.0;
        let in_those_shapes = 1.4 * weights[LookUp as usize] - 1.85 * weights[LookDown as usize];
        weights[Squint as usize] =
            (0.065 * pitch * self.follow[1] - in_those_shapes) / SQUINT_TRAVEL;
        weights[LookIn as usize] = (-sign * yaw / 55.0).max(0.0);
        weights[LookOut as usize] = (sign * yaw / 55.0).max(0.0);
        weights
    }

    /// The head's vertices while it looks along `gaze`.
    pub fn apply(&self, model: &HeadModel, head: &Head, gaze: &Vec3) -> Vec<Vec3> {
        let mut vertices = head.vertices.clone();
        // Closed lids do not tell where the eyes point.
        let gaze = if self.closed {
            gaze.lerp(&Vec3::new(0.0, -0.3, 1.0).scale(gaze.norm()), 0.6)
        } else {
            *gaze
        };
        let lowered = ramp(-15.0, -40.0, yaw_and_pitch(&gaze).1);
        let narrowest = NARROWEST[0] + (NARROWEST[1] - NARROWEST[0]) * lowered;
        for (side, sign) in SIDES.into_iter().enumerate() {
            let (now, rest) = (self.following(&gaze, sign), self.following(&head.rest_gaze, sign));
            for (index, shape) in Shape::iter().enumerate() {
                model.bend(&mut vertices, side, shape, self.mood[index] + now[index] - rest[index]);
            }
            let opening = Lids::of(&model.rims[side], &vertices).opening();
            if self.closed {
                model.bend(&mut vertices, side, Blink, (opening + 0.3) / BLINK_TRAVEL);
            } else {
                model.bend(&mut vertices, side, Wide, (narrowest - opening).max(0.0) / WIDE_TRAVEL);
            }
        }
        vertices
    }
}
