//! Glasses: a frame, and lenses that shrink, dim and glare.

use std::f32::consts::TAU;

use super::canvas::Canvas;
use super::{Colour, Dice, SIDES, Vec2, Vec3, ramp};

/// Draws a random pair, whose lenses magnify by `zoom`, on the face around `origin`.
pub fn draw(canvas: &mut Canvas, origin: &Vec3, zoom: f32, dark: bool, dice: &mut Dice) {
    let half = Vec2::new(
        dice.between(22.0, 27.0),
        dice.between(12.0, 18.0) + dice.sometimes(0.3, 0.0, 6.0),
    );
    let bridge = dice.between(7.0, 10.0);
    let centre = origin
        + Vec3::new(
            dice.normal(1.2),
            dice.between(6.0, 17.0) - half.y + dice.sometimes(0.3, -4.0, 7.0),
            dice.between(16.0, 29.0),
        );
    let squareness = dice.between(2.2, 4.5);
    let thickness = if dice.chance(0.5) { dice.between(0.4, 1.5) } else { dice.between(1.5, 4.5) };
    let colour = Colour::repeat(dice.between(0.02, 0.2) + dice.sometimes(0.3, 0.1, 0.7));
    let veil = dice.between(0.0, 0.6).powi(2);
    // Sunglasses teach the network to report hidden eyes.
    let clarity = if dark { dice.between(0.0, 0.3).powi(2) } else { 1.0 - veil };
    let lens = Lens { half, squareness, taper: dice.between(-0.05, 0.2), zoom, clarity, veil };
    let rims = if dice.chance(0.12) {
        [0.3; 2]
    } else if dice.chance(0.2) {
        [thickness, 0.3]
    } else {
        [thickness; 2]
    };
    let (tilt, wrap) = (dice.between(-0.05, 0.25), dice.between(0.0, 0.003));

    let glare: Vec<_> = (0..dice.index(7)).map(|_| Glare::random(dice)).collect();
    let across = Vec3::new(half.x + bridge, dice.normal(0.9), dice.normal(1.2));
    let centres = SIDES.map(|sign| centre + across * sign);
    let (shadow, pad) = (dice.sometimes(0.5, 0.02, 0.12), dice.sometimes(0.5, 0.3, 1.5));
    let shadow_offset = Vec3::new(dice.normal(4.0), dice.between(-9.0, 0.0), -4.0);
    // The lenses are curved and angled, so each mirrors the room in another place.
    for centre in &centres {
        lens.draw(canvas, centre, &glare, dice.vector(3.0).xy());
    }
    for (centre, sign) in centres.iter().zip(SIDES) {
        let bent = |at: Vec2| centre + at.push(tilt * at.y - wrap * (sign * at.x + half.x).powi(2));
        let rim: Vec<_> =
            (0..=32).map(|step| bent(lens.outline(step as f32 / 32.0 * TAU))).collect();
        for blur in [-0.8, -0.3, 0.3, 0.8] {
            let cast: Vec<_> =
                rim.iter().map(|point| point + shadow_offset + Vec3::y() * blur).collect();
            canvas.stroke(&cast, shadow, Colour::zeros());
        }
        let on_nose = centre + Vec3::new(-sign * (half.x + 1.5), -3.0, -4.0);
        canvas.stroke(&[on_nose, on_nose + Vec3::new(sign * 2.0, -8.0, 0.0)], pad, colour);
        canvas.stroke(&rim[..=16], rims[0], colour);
        canvas.stroke(&rim[16..], rims[1], colour);
        let hinge = bent(Vec2::new(sign * half.x, half.y * 0.45));
        let arm = [0.0, 1.0, 14.0].map(|back| {
            hinge + Vec3::new(sign * (7.0 * f32::min(back, 1.0) + back * 0.6), 0.0, -7.0 * back)
        });
        canvas.stroke(&arm, thickness * 1.3, colour);
        let nose = centre + Vec3::new(-sign * half.x, half.y * 0.35, 0.0);
        canvas.stroke(
            &[nose, nose + Vec3::new(-sign * bridge, 1.5, 2.0)],
            thickness.max(1.0),
            colour,
        );
    }
}

struct Glare {
    at: Vec2,
    size: Vec2,
    strength: f32,
}

impl Glare {
    /// A lamp, small and bright, or a window or a wall, large and faint.
    fn random(dice: &mut Dice) -> Self {
        let lamp = dice.chance(0.35);
        let size =
            Vec2::from_fn(
                |_, _| if lamp { dice.between(0.6, 4.5) } else { dice.between(1.0, 13.0) },
            );
        let strength =
            if lamp { dice.between(0.3, 0.85).powi(2) } else { dice.between(0.02, 0.16) };
        Self { at: Vec2::new(dice.normal(13.0), dice.normal(9.0)), size, strength }
    }

    fn at(&self, offset: Vec2) -> f32 {
        let outside = ((offset - self.at).abs() - self.size).max();
        self.strength * ramp(0.7, -0.7, outside)
    }
}

/// A superellipse in a plane parallel to the face.
struct Lens {
    half: Vec2,
    squareness: f32,
    /// How much narrower it is at the bottom.
    taper: f32,
    zoom: f32,
    clarity: f32,
    /// The even reflection of the room.
    veil: f32,
}

impl Lens {
    fn outline(&self, angle: f32) -> Vec2 {
        let bulge = |value: f32| value.signum() * value.abs().powf(2.0 / self.squareness);
        let y = bulge(angle.sin());
        Vec2::new(bulge(angle.cos()) * (1.0 + self.taper * (y - 0.4)), y).component_mul(&self.half)
    }

    fn draw(&self, canvas: &mut Canvas, centre: &Vec3, glare: &[Glare], shift: Vec2) {
        let (behind, axis) = (canvas.colours.clone(), canvas.project(centre).xy());
        let reach =
            Vec2::repeat(self.half.max() * canvas.pixels_a_millimetre(&canvas.project(centre)));
        for (index, pixel) in canvas.within(axis - reach, axis + reach) {
            let ray = canvas.ray(index);
            let point = canvas.camera + ray * ((centre.z - canvas.camera.z) / ray.z);
            let offset = (point - centre).xy();
            let share = offset.component_div(&self.half).abs();
            if share.max() > 1.0
                || share.sum() > 1.4 && share.map(|s| s.powf(self.squareness)).sum() > 1.0
                || canvas.project(&point).z > canvas.depths[index]
            {
                continue;
            }
            let source = canvas.index(axis + (pixel - axis) / self.zoom);
            let shine: f32 = glare.iter().map(|glare| glare.at(offset + shift)).sum();
            canvas.colours[index] =
                (behind[source] * self.clarity).add_scalar(shine + self.veil * 0.35);
        }
    }
}
