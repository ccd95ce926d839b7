//! Draws a head in a scene.

use super::canvas::Canvas;
use super::eye_colour::EyePainter;
use super::lids::Lids;
use super::{Dice, Head, HeadModel, Scene, Texture, Vec2, Vec3, glasses, hair, skin};
use crate::geometry::View;

const SUPERSAMPLING: usize = 2;
/// Millimetres from the middle of an eye's opening beyond which no eyeball shows.
const EYE_REACH: f32 = 19.0;

/// A camera in the head's frame. The view's "camera" axes are the head's.
pub struct Viewpoint {
    pub position: Vec3,
    pub view: View,
}

pub fn render(model: &HeadModel, head: &Head, scene: &Scene, from: &Viewpoint) -> Texture {
    let [turn, shown] = scene.aims(&head.origin(), &from.position);
    let vertices = scene.expression.apply(model, head, &(turn - head.origin()));
    let lids = model.rims.each_ref().map(|rim| Lids::of(rim, &vertices));
    let eyes = [0, 1].map(|side| EyePainter::new(model, head, side, &lids[side], scene, &shown));
    let mut canvas = Canvas::new(from.position, &from.view, SUPERSAMPLING);
    let mesh = canvas.framed(&vertices, &model.triangles);
    let lighting = skin::lighting(model, &vertices, &mesh, &lids, scene, &from.position);
    let middles = lids.each_ref().map(|lids| canvas.project(&lids.centre()));
    let reach = EYE_REACH * canvas.pixels_a_millimetre(&middles[0]);

    for (index, fragment) in canvas.rasterize(&mesh).into_iter().enumerate() {
        // An eye bulges out of its opening, so from the side it shows in front of other things.
        let pixel = canvas.pixel(index);
        let near = (0..2).filter(|&side| (middles[side].xy() - pixel).norm() < reach);
        let bulge = near.into_iter().find_map(|side| {
            let ray = canvas.ray(index);
            let point = eyes[side].eye.hit(&from.position, &ray)?;
            let shows = lids[side].clearance(&point) > 0.2
                && canvas.project(&point).z < canvas.depths[index];
            shows.then(|| eyes[side].colour(&point, &ray))
        });
        let surface = || {
            let (triangle, weights) = fragment?;
            let corners = mesh.triangles[triangle as usize];
            let point: Vec3 = (0..3).map(|i| vertices[corners[i]] * weights[i]).sum();
            if corners.iter().any(|&vertex| model.in_socket[vertex]) && !scene.eyes_closed() {
                let (eye, ray) = (&eyes[usize::from(point.x > 0.0)], canvas.ray(index));
                return Some(eye.colour(&eye.eye.hit(&from.position, &ray).unwrap_or(point), &ray));
            }
            let texel: Vec2 = (0..3).map(|i| head.texels[corners[i]] * weights[i]).sum();
            let gain: f32 = (0..3).map(|i| lighting[corners[i]].0 * weights[i]).sum();
            let shine: f32 = (0..3).map(|i| lighting[corners[i]].1 * weights[i]).sum();
            let colour = scene.lids.paint(head.texture.at(texel), &point, head, &lids);
            Some((colour * gain).add_scalar(shine))
        };
        canvas.colours[index] = bulge.or_else(surface).unwrap_or(scene.background);
    }

    let mut dice = Dice::new(scene.seed, "details", 0);
    for (now, rest) in lids.iter().zip(&head.lids) {
        scene.lashes.draw(&mut canvas, now, rest.upper(0.5).y - now.upper(0.5).y, &mut dice);
    }
    if scene.fringe {
        hair::draw_fringe(&mut canvas, &head.origin(), &mut dice);
    }
    if let Some(zoom) = scene.glasses {
        glasses::draw(
            &mut canvas,
            &head.origin(),
            zoom,
            scene.has_sunglasses(),
            &mut Dice::new(scene.seed, "glasses", 0),
        );
    }
    developed(&canvas, from.view.size)
}

fn developed(canvas: &Canvas, size: [u32; 2]) -> Texture {
    let [width, height] = size.map(|side| side as usize);
    let pixel = |index: usize| {
        let first = (index / width * canvas.width + index % width) * SUPERSAMPLING;
        let rows = (0..SUPERSAMPLING)
            .map(|row| &canvas.colours[first + row * canvas.width..][..SUPERSAMPLING]);
        let sum: Vec3 = rows.flatten().map(|colour| colour.map(|value| value.min(1.1))).sum();
        <[u8; 3]>::from(sum.map(|value| (value * 255.0 / SUPERSAMPLING.pow(2) as f32 + 0.5) as u8))
    };
    Texture { width, height, bgr: (0..width * height).flat_map(pixel).collect() }
}
