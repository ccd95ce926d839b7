//! Draws a head in a scene.

use anyhow::Result;
use opencv::core::{CV_8UC3, Mat, Size, Vec3f};
use opencv::imgproc;
use opencv::prelude::*;

use super::canvas::Canvas;
use super::eyeball::TurnedEye;
use super::lids::Lids;
use super::{Colour, Dice, Head, HeadModel, Scene, Vec2, Vec3, bell, glasses, hair, ramp};
use crate::camera::{Frame, View};

const SUPERSAMPLING: usize = 2;

/// A camera in the head's frame. The view's "camera" axes are the head's.
pub struct Viewpoint {
    pub position: Vec3,
    pub view: View,
}

pub fn render(model: &HeadModel, head: &Head, scene: &Scene, from: &Viewpoint) -> Result<Frame> {
    let aim = scene.aim(&head.origin());
    let vertices = scene.expression.apply(model, head, &(aim - head.origin()));
    let lids = model.rims.each_ref().map(|rim| Lids::of(rim, &vertices));
    let eyes = head.eyeballs.each_ref().map(|ball| TurnedEye::new(ball, &scene.eyes, &aim));
    let mut canvas = Canvas::new(from.position, &from.view, SUPERSAMPLING);

    for (index, fragment) in canvas.rasterize(&vertices, &model.triangles).into_iter().enumerate() {
        let ray = canvas.ray(index);
        // An eye bulges out of its opening, so from the side it shows in front of other things.
        let bulge = (0..2).find_map(|side| {
            let point = eyes[side].hit(&from.position, &ray)?;
            let shows = lids[side].clearance(&point) > 0.2
                && canvas.project(&point).z < canvas.depths[index];
            shows.then_some((side, point))
        });
        let (point, colour) = match (bulge, fragment) {
            (Some((side, point)), _) => {
                (point, eyes[side].colour(&point, &ray, &lids[side], &scene.light))
            }
            (None, None) => (Vec3::zeros(), scene.background),
            (None, Some((triangle, weights))) => {
                let corners = model.triangles[triangle as usize];
                let blend = |values: &[Vec3]| -> Vec3 {
                    (0..3).map(|i| values[corners[i]] * weights[i]).sum()
                };
                let point = blend(&vertices);
                let side = usize::from(point.x > 0.0);
                if corners.iter().any(|&vertex| model.in_socket[vertex]) && !scene.eyes_closed() {
                    let point = eyes[side].hit(&from.position, &ray).unwrap_or(point);
                    (point, eyes[side].colour(&point, &ray, &lids[side], &scene.light))
                } else {
                    let texel: Vec2 = (0..3).map(|i| head.texels[corners[i]] * weights[i]).sum();
                    let skin =
                        lid_skin(head.texture.at(texel), &point, head, side, &lids[side], scene);
                    let normal = blend(&head.normals).normalize();
                    let exposure: f32 =
                        (0..3).map(|i| model.exposure[corners[i]] * weights[i]).sum();
                    (
                        point,
                        (skin * scene.light.diffuse(&normal))
                            .add_scalar(scene.light.shine(&normal, &ray))
                            * exposure,
                    )
                }
            }
        };
        let socket = point - lids[usize::from(point.x > 0.0)].centre() - Vec3::y() * 3.0;
        let shadow = scene.light.socket_shadow
            * bell(socket.component_div(&Vec3::new(17.0, 10.0, 25.0)).norm(), 1.0);
        canvas.colours[index] = colour * (1.0 - shadow);
    }

    let mut dice = Dice::new(scene.seed, "details", 0);
    for (now, rest) in lids.iter().zip(&head.lids) {
        scene.lashes.draw(&mut canvas, now, rest.upper(0.5).y - now.upper(0.5).y, &mut dice);
    }
    if scene.fringe {
        hair::draw_fringe(&mut canvas, &head.origin(), &mut dice);
    }
    if let Some(zoom) = scene.glasses {
        glasses::draw(&mut canvas, &head.origin(), zoom, &mut dice);
    }
    developed(&canvas, from.view.size)
}

/// Paints what a texture from one open-eyed picture cannot know: the lids' margins, and the skin
/// that unfolds as the upper lid comes down.
fn lid_skin(
    texture: Colour,
    point: &Vec3,
    head: &Head,
    side: usize,
    lids: &Lids,
    scene: &Scene,
) -> Colour {
    let along = lids.along(point.x);
    let near = ramp(-0.06, 0.12, along) * ramp(1.1, 0.95, along);
    if near == 0.0 || point.z < lids.outer.z - 8.0 || lids.clearance(point) < -16.0 {
        return texture;
    }
    let (style, upper) = (&scene.lids, lids.upper(along).y);
    let plain = head.lid_colours[side] * style.unfolded_gain;
    let painted = if point.y > (upper + lids.lower(along).y) / 2.0 - 0.3 {
        let (above, drop) = (point.y - upper, (head.lids[side].upper(along).y - upper).max(0.0));
        let unfolded = 0.85 * ramp(0.5, 3.5, drop) * ramp(drop + 3.0, drop * 0.7, above);
        let smoothed = style.smoothness * ramp(11.0, 5.0, above);
        let skin = texture.lerp(&plain, unfolded.max(smoothed) * ramp(0.4, 1.5, above));
        skin * (1.0 - style.liner.0 * ramp(style.liner.1 + 0.4, style.liner.1 - 0.4, above))
    } else {
        let below = lids.lower(along).y - point.y;
        let wet = texture.lerp(&(plain * 1.2), style.wet_rim * ramp(1.1, 0.5, below));
        wet * (1.0 - style.lower_liner * bell(below - 1.3, 0.5))
    };
    texture.lerp(&painted, near)
}

fn developed(canvas: &Canvas, [width, height]: [u32; 2]) -> Result<Frame> {
    let clipped: Vec<_> =
        canvas.colours.iter().map(|c| Vec3f::from([c.x, c.y, c.z].map(|v| v.min(1.1)))).collect();
    let large = Mat::new_rows_cols_with_data(canvas.height as i32, canvas.width as i32, &clipped)?;
    let (mut small, mut bytes) = (Mat::default(), Mat::default());
    imgproc::resize(
        &large,
        &mut small,
        Size::new(width as i32, height as i32),
        0.0,
        0.0,
        imgproc::INTER_AREA,
    )?;
    small.convert_to(&mut bytes, CV_8UC3, 255.0, 0.0)?;
    Frame::from_bgr(bytes)
}
