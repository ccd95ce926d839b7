//! Everything about a picture but the person and the camera.

use super::expression::Expression;
use super::eye_colour::EyeStyle;
use super::hair::Lashes;
use super::light::Light;
use super::skin::LidStyle;
use super::{Colour, Dice, Head, Vec3};

/// The share of a photographed head's renders that keep its eyes. The others get drawn ones.
const OWN_EYES_SHARE: f32 = 0.7;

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
    sunglasses: bool,
    pub(super) fringe: bool,
    pub(super) background: Colour,
    pub infrared: bool,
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
            lids: LidStyle::plain(),
            lashes: Lashes::plain(),
            glasses: None,
            sunglasses: false,
            fringe: false,
            background: Colour::new(0.62, 0.58, 0.54),
            infrared: false,
            seed: 0,
        }
    }

    /// Any scene for this head, which looks at `target` and is seen from `camera`.
    pub fn random(head: &Head, target: Vec3, camera: &Vec3, dice: &mut Dice) -> Self {
        let own_glasses = head.glasses_seen_from().is_some();
        let own_eyes = own_glasses || head.photograph.is_some() && dice.chance(OWN_EYES_SHARE);
        let infrared = !own_eyes && dice.chance(0.1);
        // Real lids show where that person's irises rest, so they change little.
        let change = match (own_eyes, &head.photograph) {
            (true, _) => dice.sometimes(0.6, 0.0, 0.2),
            (_, Some(_)) => dice.between(0.1, 1.0),
            _ => 1.0,
        };
        let expression = Expression::random(change, dice);
        let (eyes, light) = match (own_eyes, infrared) {
            (true, _) => (EyeStyle::photographed(dice), Light::random(dice)),
            (_, true) => {
                let to_camera = (camera - head.origin()).normalize();
                (EyeStyle::infrared(dice), Light::from_camera(to_camera, dice))
            }
            _ => (EyeStyle::drawn(dice), Light::random(dice)),
        };
        let glasses = !own_glasses && dice.chance(0.35);
        Self {
            target,
            light,
            eyes,
            lids: LidStyle::random(change, expression.has_single_lids(), dice),
            lashes: Lashes::random(change, dice),
            expression,
            glasses: glasses.then(|| dice.between(0.8, 1.03)),
            sunglasses: glasses && dice.chance(0.04),
            fringe: dice.chance(0.08),
            background: Colour::repeat(dice.between(0.0, 1.0).powi(2)),
            infrared,
            seed: dice.index(usize::MAX) as u64,
        }
    }

    /// Where the eyes at `origin` point, for their lids, and where their irises are drawn to point.
    ///
    /// Behind a lens that shrinks, an eye turns less far, and is also seen from nearer the front.
    /// The renderer leaves that change of view out, and turns the iris by half of it instead. That puts
    /// the iris at the same place between the corners.
    pub(super) fn aims(&self, origin: &Vec3, camera: &Vec3) -> [Vec3; 2] {
        let (gaze, zoom) = (self.target - origin, self.glasses.unwrap_or(1.0));
        [Vec3::z(), (camera - origin).normalize().lerp(&Vec3::z(), 0.5)].map(|straight| {
            origin + straight.lerp(&gaze.normalize(), zoom).normalize() * gaze.norm()
        })
    }

    pub fn has_sunglasses(&self) -> bool {
        self.sunglasses
    }

    pub fn eyes_closed(&self) -> bool {
        self.expression.closed
    }
}
