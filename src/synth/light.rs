//! The light on a face, on top of what its texture already holds.

use super::{Dice, Vec3, heading};

#[derive(Clone)]
pub struct Lamp {
    pub direction: Vec3,
    pub strength: f32,
    /// 1 − cos of the angle that its reflection in the cornea spans.
    pub spread: f32,
    pub glint: f32,
}

#[derive(Clone)]
pub struct Light {
    pub ambient: f32,
    pub lamps: [Lamp; 2],
    /// How much skin shines.
    pub gloss: f32,
    /// How much darker the eye sockets are, as under a ceiling lamp.
    pub socket_shadow: f32,
}

impl Light {
    pub fn frontal() -> Self {
        let lamp = |yaw, pitch, strength, glint| Lamp {
            direction: heading(yaw, pitch),
            strength,
            spread: 0.02,
            glint,
        };
        Self {
            ambient: 0.4,
            lamps: [lamp(25.0, 30.0, 0.5, 0.7), lamp(-40.0, 5.0, 0.25, 0.0)],
            gloss: 0.04,
            socket_shadow: 0.1,
        }
    }

    pub fn random(dice: &mut Dice) -> Self {
        let ambient = dice.between(0.25, 0.95);
        let lamps = [0.75, 0.4].map(|share| Lamp {
            direction: heading(dice.between(-85.0, 85.0), dice.between(-25.0, 70.0)),
            strength: (1.05 - ambient) * share * dice.between(0.7, 1.7),
            spread: dice.between(0.07, 0.25).powi(2),
            glint: dice.sometimes(0.6, 0.1, 1.0),
        });
        Self {
            ambient,
            lamps,
            gloss: dice.sometimes(0.6, 0.0, 0.2),
            socket_shadow: dice.sometimes(0.5, 0.0, 0.45),
        }
    }

    pub fn diffuse(&self, normal: &Vec3) -> f32 {
        // Light wraps a little past the edge of the shadow, as it does in skin.
        let lit =
            |lamp: &Lamp| lamp.strength * ((normal.dot(&lamp.direction) + 0.2) / 1.2).max(0.0);
        self.ambient + self.lamps.iter().map(lit).sum::<f32>()
    }

    pub fn shine(&self, normal: &Vec3, ray: &Vec3) -> f32 {
        let halfway = (self.lamps[0].direction - ray).normalize();
        self.gloss * normal.dot(&halfway).max(0.0).powi(24)
    }
}
