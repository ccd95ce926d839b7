//! Everything about a picture but the person and the camera.

use super::expression::Expression;
use super::eyeball::EyeStyle;
use super::hair::Lashes;
use super::light::Light;
use super::{Colour, Dice, Vec3, heading, yaw_and_pitch};

/// How the skin right around the eye's opening looks.
#[derive(Clone)]
pub struct LidStyle {
    /// Darkness and width of the line along the upper lashes.
    pub liner: (f32, f32),
    pub lower_liner: f32,
    /// Brightness of the lower lid's wet margin.
    pub wet_rim: f32,
    /// How much of the crease is smoothed away, as on a young or a single lid.
    pub smoothness: f32,
    pub unfolded_gain: f32,
}

#[derive(Clone)]
pub struct Scene {
    /// The point that the eyes rest on.
    pub target: Vec3,
    pub(super) expression: Expression,
    pub(super) light: Light,
    pub(super) eyes: EyeStyle,
    pub(super) lids: LidStyle,
    pub(super) lashes: Lashes,
    /// How much their lenses magnify.
    pub(super) glasses: Option<f32>,
    pub(super) fringe: bool,
    pub(super) background: Colour,
    /// Seeds the details: single hairs and the glasses' shape.
    pub(super) seed: u64,
}

impl Scene {
    /// A calm face in soft light.
    pub fn plain(target: Vec3) -> Self {
        Self {
            target,
            expression: Expression::neutral(),
            light: Light::frontal(),
            eyes: EyeStyle::plain(),
            lids: LidStyle {
                liner: (0.45, 1.0),
                lower_liner: 0.1,
                wet_rim: 0.3,
                smoothness: 0.0,
                unfolded_gain: 1.0,
            },
            lashes: Lashes::plain(),
            glasses: None,
            fringe: false,
            background: Colour::new(0.62, 0.58, 0.54),
            seed: 0,
        }
    }

    pub fn random(target: Vec3, dice: &mut Dice) -> Self {
        let expression = Expression::random(dice);
        let smooth_chance = if expression.has_single_lids() { 0.8 } else { 0.25 };
        Self {
            target,
            expression,
            light: Light::random(dice),
            eyes: EyeStyle::random(dice),
            lids: LidStyle {
                liner: (
                    dice.between(0.0, 0.75),
                    dice.between(0.5, 1.5) + dice.sometimes(0.1, 0.0, 1.2),
                ),
                lower_liner: dice.sometimes(0.35, 0.0, 0.5),
                wet_rim: dice.sometimes(0.7, 0.0, 0.8),
                smoothness: dice.sometimes(smooth_chance, 0.3, 1.0),
                unfolded_gain: dice.between(0.85, 1.25),
            },
            lashes: Lashes::random(dice),
            glasses: dice.chance(0.35).then(|| dice.between(0.82, 1.02)),
            fringe: dice.chance(0.08),
            background: Colour::repeat(dice.between(0.0, 1.0).powi(2)),
            seed: dice.index(usize::MAX) as u64,
        }
    }

    /// Where the eyes at `origin` point. Behind a lens that shrinks, they turn less far.
    pub(super) fn aim(&self, origin: &Vec3) -> Vec3 {
        let (yaw, pitch) = yaw_and_pitch(&(self.target - origin));
        let zoom = self.glasses.unwrap_or(1.0);
        origin + heading(yaw * zoom, pitch * zoom) * (self.target - origin).norm()
    }

    pub fn eyes_closed(&self) -> bool {
        self.expression.closed
    }
}
