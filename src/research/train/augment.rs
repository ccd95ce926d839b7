//! What light, lens, sensor and codec do to a picture, applied to a clean one.

use anyhow::{Context, Result};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType::Triangle;
use image::imageops::interpolate_bilinear;
use image::{DynamicImage, ImageBuffer};

use super::loader::{Example, MARGIN};
use crate::network::Normalization;
use crate::research::synth::{Dice, ramp};

/// The part of the network's size that has this corner.
pub fn without_margin(example: Example, input: &Normalization, [left, top]: [usize; 2]) -> Example {
    let ([width, height], channels) = (input.size.map(|side| side as usize), input.channels());
    let rows =
        example.pixels.chunks((width + 2 * MARGIN as usize) * channels).skip(top).take(height);
    let rows: Vec<_> = rows.map(|row| &row[left * channels..][..width * channels]).collect();
    Example { pixels: rows.concat(), ..example }
}

/// The same face a moment later, with its landmarks' jitter and the sensor's noise.
pub fn jittered(example: &Example, input: &Normalization, dice: &mut Dice) -> Result<Example> {
    let size = input.size.map(|side| side + 2 * MARGIN);
    let (picture, zoom) =
        (picture_of(example.pixels.clone(), size)?.into_rgb8(), dice.normal(0.008));
    let [columns, rows] = size.map(|side| {
        let (last, shift) = ((side - 1) as f32, dice.normal(0.6));
        let from =
            move |to: u32| (to as f32 + shift + zoom * (to as f32 - last / 2.0)).clamp(0.0, last);
        (0..side).map(from)
    });
    let places = rows.flat_map(|y| columns.clone().map(move |x| (x, y)));
    let moved = places.filter_map(|(x, y)| interpolate_bilinear(&picture, x, y));
    let (levels, noise) = (
        moved.flat_map(|pixel| pixel.0.into_iter().take(input.channels())),
        dice.between(0.0, 3.0),
    );
    let pixels = levels.map(|level| (f32::from(level) + dice.normal(noise) + 0.5) as u8).collect();
    Ok(Example { pixels, label: example.label })
}

pub fn augmented(example: Example, input: &Normalization, dice: &mut Dice) -> Result<Example> {
    let corner = [(); 2].map(|()| dice.index(2 * MARGIN as usize + 1));
    let Example { mut pixels, mut label } = without_margin(example, input, corner);
    let ([width, height], channels) = (input.size, input.channels());
    let row_length = width as usize * channels;
    if dice.chance(0.05) {
        // Something in front of the face, at most as large as one eye.
        let [columns, rows] = [(width, 0.3), (height, 1.0)].map(|(side, most)| {
            let start = dice.between(-0.2, 1.0) * side as f32;
            start as usize
                ..((start + dice.between(0.2, 1.0) * most * side as f32) as usize)
                    .min(side as usize)
        });
        let level = dice.between(0.0, 220.0) as u8;
        for row in pixels.chunks_mut(row_length).take(rows.end).skip(rows.start) {
            row[columns.start * channels..columns.end * channels].fill(level);
        }
    }
    relight(&mut pixels, row_length, dice);
    let mut picture = picture_of(pixels, input.size)?;
    if dice.chance(0.5) {
        (picture, label.yaw) = (picture.fliph(), -label.yaw);
    }
    Ok(Example {
        pixels: through_camera(picture, (input.pixel_size * 1000.0) as f32, dice)?.into_bytes(),
        label,
    })
}

fn picture_of(pixels: Vec<u8>, [width, height]: [u32; 2]) -> Result<DynamicImage> {
    let picture = match pixels.len() == (width * height) as usize {
        true => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLuma8),
        false => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8),
    };
    picture.context("a picture is not of the network's size")
}

/// A gradient, the edge of a shadow, exposure and a tone curve.
fn relight(picture: &mut [u8], row_length: usize, dice: &mut Dice) {
    let rows = picture.len() / row_length;
    let gamma = dice.normal(0.25).exp();
    let dimming = 1.0 - dice.sometimes(0.08, 0.3, 0.8);
    let exposure = dimming * (dice.between(0.6, 1.15) + dice.sometimes(0.1, 0.0, 0.5));
    let curve: [f32; 256] =
        std::array::from_fn(|level| 255.0 * exposure * (level as f32 / 255.0).powf(gamma));
    let slope = [dice.normal(0.3), dice.normal(0.2)];
    let (shadow, edge, softness) =
        (dice.sometimes(0.25, 0.1, 0.55), dice.vector(1.0), dice.between(0.05, 0.5));
    for (row, pixels) in picture.chunks_mut(row_length).enumerate() {
        let y = row as f32 / rows as f32 - 0.5;
        for (column, pixel) in pixels.iter_mut().enumerate() {
            let x = column as f32 / row_length as f32 - 0.5;
            let shade = 1.0
                - shadow * ramp(-softness, softness, edge.x * x + 0.5 * edge.y * y + 0.2 * edge.z);
            *pixel = (curve[usize::from(*pixel)] * shade * (1.0 + slope[0] * x + slope[1] * y)
                + 0.5) as u8;
        }
    }
}

/// As a camera at some distance would record it, and normalisation would enlarge it again.
fn through_camera(
    mut picture: DynamicImage,
    millimetres_a_pixel: f32,
    dice: &mut Dice,
) -> Result<DynamicImage> {
    let size = [picture.width(), picture.height()];
    let camera_pixel = dice.sometimes(0.35, 1.0, 2.5) + dice.sometimes(0.08, 1.0, 2.0);
    let shrink = (camera_pixel / millimetres_a_pixel).max(1.0);
    let defocus = dice.sometimes(0.6, 0.0, 0.7) + dice.sometimes(0.06, 0.0, 1.0);
    // Less than this changes no pixel.
    if defocus > 0.25 {
        picture = picture.blur(defocus);
    }
    let small = size.map(|side| (side as f32 / shrink).round() as u32);
    picture = picture.resize_exact(small[0], small[1], Triangle);

    let sharpening = dice.sometimes(0.25, 0.2, 1.2);
    let soft = if sharpening > 0.0 { picture.blur(1.0) } else { picture.clone() };
    let noise = dice.between(0.3, 2.5) + dice.sometimes(0.25, 0.0, 6.0);
    let recorded = picture.as_bytes().iter().zip(soft.as_bytes()).map(|(sharp, soft)| {
        let (sharp, soft) = (f32::from(*sharp), f32::from(*soft));
        (sharp + sharpening * (sharp - soft) + dice.normal(noise) + 0.5) as u8
    });
    picture = picture_of(recorded.collect(), small)?;
    if dice.chance(0.35) {
        let mut jpeg = Vec::new();
        picture.write_with_encoder(JpegEncoder::new_with_quality(
            &mut jpeg,
            dice.between(35.0, 95.0) as u8,
        ))?;
        picture = image::load_from_memory(&jpeg)?;
    }
    Ok(picture.resize_exact(size[0], size[1], Triangle))
}
