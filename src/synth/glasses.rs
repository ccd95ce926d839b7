//! Glasses: a frame, and lenses that shrink, dim and glare.

use std::f32::consts::TAU;

use super::canvas::Canvas;
use super::{Colour, Dice, SIDES, Vec2, Vec3, bell};

/// Draws a random pair, whose lenses magnify by `zoom`, on the face around `origin`.
pub fn draw(canvas: &mut Canvas, origin: &Vec3, zoom: f32, dice: &mut Dice) {
    let half = Vec2::new(dice.between(22.0, 27.0), dice.between(12.0, 22.0));
    let bridge = dice.between(7.0, 10.0);
    let centre = origin
        + Vec3::new(
            dice.normal(1.2),
            -dice.between(0.15, 0.45) * half.y + dice.between(-2.5, 7.5),
            dice.between(16.0, 29.0),
        );
    let squareness = dice.between(2.2, 4.5);
    let thickness = if dice.chance(0.5) { dice.between(0.4, 1.5) } else { dice.between(1.5, 4.5) };
    let colour = Colour::repeat(dice.between(0.02, 0.2) + dice.sometimes(0.3, 0.1, 0.7));
    let lens = Lens { half, squareness, zoom, clarity: 1.0 - dice.between(0.0, 0.65).powi(2) };
    let lower_rim = dice.chance(0.8);

    let glare: Vec<_> = (0..dice.index(4))
        .map(|_| Glare {
            at: Vec2::new(dice.normal(13.0), dice.normal(9.0)),
            size: Vec2::new(dice.between(0.7, 7.0), dice.between(0.7, 4.0)),
            strength: dice.between(0.2, 0.85).powi(2),
        })
        .collect();
    let across = Vec3::new(half.x + bridge, dice.normal(0.9), dice.normal(1.2));
    let centres = SIDES.map(|sign| centre + across * sign);
    let (shadow, pad) = (dice.sometimes(0.5, 0.02, 0.12), dice.sometimes(0.5, 0.3, 1.5));
    let shadow_offset = Vec3::new(dice.normal(4.0), dice.between(-9.0, 0.0), -4.0);
    for centre in &centres {
        lens.draw(canvas, centre, &glare);
    }
    for (centre, sign) in centres.iter().zip(SIDES) {
        let rim: Vec<_> = (0..=32)
            .map(|step| centre + lens.outline(step as f32 / 32.0 * TAU).push(0.0))
            .collect();
        for blur in [-0.8, -0.3, 0.3, 0.8] {
            let cast: Vec<_> =
                rim.iter().map(|point| point + shadow_offset + Vec3::y() * blur).collect();
            canvas.stroke(&cast, shadow, Colour::zeros());
        }
        let on_nose = centre + Vec3::new(-sign * (half.x + 1.5), -3.0, -4.0);
        canvas.stroke(&[on_nose, on_nose + Vec3::new(sign * 2.0, -8.0, 0.0)], pad, colour);
        canvas.stroke(&rim[..=16], thickness, colour);
        canvas.stroke(&rim[16..], if lower_rim { thickness } else { 0.3 }, colour);
        let hinge = centre + Vec3::new(sign * half.x, half.y * 0.45, 0.0);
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

/// A superellipse in a plane parallel to the face.
struct Lens {
    half: Vec2,
    squareness: f32,
    zoom: f32,
    clarity: f32,
}

impl Lens {
    fn outline(&self, angle: f32) -> Vec2 {
        let bulge = |value: f32| value.signum() * value.abs().powf(2.0 / self.squareness);
        Vec2::new(bulge(angle.cos()), bulge(angle.sin())).component_mul(&self.half)
    }

    fn draw(&self, canvas: &mut Canvas, centre: &Vec3, glare: &[Glare]) {
        let (behind, axis) = (canvas.colours.clone(), canvas.project(centre).xy());
        for index in 0..behind.len() {
            let ray = canvas.ray(index);
            let point = canvas.camera + ray * ((centre.z - canvas.camera.z) / ray.z);
            let offset = (point - centre).xy();
            let share = offset.component_div(&self.half).abs();
            if share.max() > 1.0
                || share.map(|s| s.powf(self.squareness)).sum() > 1.0
                || canvas.project(&point).z > canvas.depths[index]
            {
                continue;
            }
            let source = axis + (canvas.pixel(index) - axis) / self.zoom;
            let [x, y] = [(source.x, canvas.width), (source.y, canvas.height)]
                .map(|(at, side)| ((at + 0.5) as usize).min(side - 1));
            let shine: f32 = glare
                .iter()
                .map(|g| {
                    g.strength * bell((offset - g.at).component_div(&g.size).norm_squared(), 1.5)
                })
                .sum();
            canvas.colours[index] = (behind[y * canvas.width + x] * self.clarity)
                .add_scalar(shine + (1.0 - self.clarity) * 0.35);
        }
    }
}
