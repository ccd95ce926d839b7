//! What the lids and brows do: a mood of their own, and following the gaze.

use super::lids::Lids;
use super::{Dice, Head, HeadModel, SIDES, Vec3, bell, yaw_and_pitch};

#[derive(Clone, Copy)]
pub enum Action {
    LookDown,
    LookUp,
    LookIn,
    LookOut,
    Blink,
    Wide,
    Squint,
    BrowDown,
    BrowInnerUp,
    BrowOuterUp,
    /// The upper lid comes down near the nose only, as under an epicanthic fold.
    InnerFold,
    /// The inner corner is a millimetre lower, as where that fold covers it.
    CornerDrop,
    /// The outer corner is a millimetre higher.
    Slant,
    /// The brow and the bridge of the nose stand out less.
    Flatten,
}

use Action::*;

impl Action {
    pub const ALL: [Self; 14] = [
        LookDown,
        LookUp,
        LookIn,
        LookOut,
        Blink,
        Wide,
        Squint,
        BrowDown,
        BrowInnerUp,
        BrowOuterUp,
        InnerFold,
        CornerDrop,
        Slant,
        Flatten,
    ];

    /// The ICT shape that it is made from.
    pub fn ict_name(self) -> &'static str {
        match self {
            LookDown => "eyeLookDown",
            LookUp => "eyeLookUp",
            LookIn => "eyeLookIn",
            LookOut => "eyeLookOut",
            Blink | InnerFold | CornerDrop | Slant | Flatten => "eyeBlink",
            Wide => "eyeWide",
            Squint => "eyeSquint",
            BrowDown => "browDown",
            BrowInnerUp => "browInnerUp",
            BrowOuterUp => "browOuterUp",
        }
    }

    /// How it moves a `vertex` of the neutral head that its ICT shape moves by `ict`.
    pub fn offset(self, ict: &Vec3, vertex: &Vec3, lids: &Lids) -> Vec3 {
        let near = |point: &Vec3, width: f32| {
            bell((vertex - point).component_mul(&Vec3::new(1.0, 1.0, 0.5)).norm(), width)
        };
        match self {
            InnerFold => ict * bell(vertex.x.abs() - lids.inner.x.abs() - 4.0, 5.0),
            CornerDrop => {
                Vec3::new(0.5 * lids.inner.x.signum(), -1.0, 0.8) * near(&lids.inner, 4.0)
            }
            Slant => Vec3::y() * near(&lids.outer, 7.0),
            Flatten => {
                Vec3::z()
                    * (lids.upper(0.5).z + 2.0 - vertex.z).min(0.0)
                    * 0.5
                    * near(&(lids.inner + Vec3::y() * 8.0), 35.0)
            }
            _ => *ict,
        }
    }
}

type Weights = [f32; Action::ALL.len()];

/// Millimetres that the middle of a lid travels at weight 1.
const BLINK_TRAVEL: f32 = 7.7;
const WIDE_TRAVEL: f32 = 3.0;
/// An eye that is labelled open is at least this open.
const NARROWEST: f32 = 3.0;

#[derive(Clone)]
pub struct Expression {
    mood: Weights,
    /// How much more than average the lids follow the gaze.
    follow: f32,
    pub closed: bool,
}

impl Expression {
    pub fn neutral() -> Self {
        Self { mood: Default::default(), follow: 1.0, closed: false }
    }

    pub fn has_single_lids(&self) -> bool {
        self.mood[InnerFold as usize] > 0.0
    }

    pub fn random(dice: &mut Dice) -> Self {
        let mut mood = Weights::default();
        mood[Wide as usize] = dice.normal(0.17) + 0.14 + dice.sometimes(0.05, 0.0, 0.6);
        // Most portraits smile, which raises the lower lid: a negative squint lowers it again.
        mood[Squint as usize] = dice.between(-0.95, -0.25) + dice.sometimes(0.12, 0.0, 0.9);
        mood[BrowDown as usize] = dice.sometimes(0.2, 0.0, 0.7);
        mood[BrowInnerUp as usize] = dice.sometimes(0.3, 0.0, 0.6);
        mood[BrowOuterUp as usize] = dice.sometimes(0.4, 0.0, 0.7);
        // The landmarks that heads are fitted to vary less than real corners do.
        mood[CornerDrop as usize] = dice.normal(0.9) + 0.2;
        mood[Slant as usize] = dice.normal(1.1) + 0.2;
        // Few portraits have the lids and the flatter face that are common in East Asia.
        if dice.chance(0.3) {
            mood[InnerFold as usize] = dice.between(0.0, 0.2);
            mood[CornerDrop as usize] += dice.between(0.3, 1.8);
            mood[Slant as usize] += dice.between(0.0, 0.8);
            mood[Flatten as usize] = dice.between(0.1, 0.7);
            mood[BrowOuterUp as usize] = dice.between(0.0, 0.8);
        }
        Self { mood, follow: dice.between(0.8, 1.15), closed: dice.chance(0.05) }
    }

    /// How the lids on the side with this sign of x follow a gaze.
    fn following(&self, gaze: &Vec3, sign: f32) -> Weights {
        let (yaw, pitch) = yaw_and_pitch(gaze);
        let (up, down) = ((pitch * self.follow).max(0.0), (-pitch * self.follow).max(0.0));
        let mut weights = Weights::default();
        weights[LookDown as usize] = down / 34.0;
        weights[LookUp as usize] = up / 20.0;
        // ICT's lower lid follows a look far down by less than real ones do.
        weights[Squint as usize] = -(down - 15.0).max(0.0) / 50.0;
        weights[LookIn as usize] = (-sign * yaw / 55.0).max(0.0);
        weights[LookOut as usize] = (sign * yaw / 55.0).max(0.0);
        weights
    }

    /// The head's vertices while it looks along `gaze`.
    pub fn apply(&self, model: &HeadModel, head: &Head, gaze: &Vec3) -> Vec<Vec3> {
        let mut vertices = head.vertices.clone();
        for (side, sign) in SIDES.into_iter().enumerate() {
            let add = |vertices: &mut [Vec3], action: Action, weight: f32| {
                if weight != 0.0 {
                    for (vertex, offset) in &model.actions[side][action as usize] {
                        vertices[*vertex] += offset * weight;
                    }
                }
            };
            let (now, rest) = (self.following(gaze, sign), self.following(&head.rest_gaze, sign));
            for (index, action) in Action::ALL.into_iter().enumerate() {
                add(&mut vertices, action, self.mood[index] + now[index] - rest[index]);
            }
            let opening = Lids::of(&model.rims[side], &vertices).opening();
            if self.closed {
                add(&mut vertices, Blink, (opening + 0.3) / BLINK_TRAVEL);
            } else {
                add(&mut vertices, Wide, (NARROWEST - opening).max(0.0) / WIDE_TRAVEL);
            }
        }
        vertices
    }
}
