//! What light, lens, sensor and codec do to a picture, applied to a clean render.

use anyhow::Result;
use opencv::core::{self, Mat, Rect, Scalar, Size, Vector};
use opencv::prelude::*;
use opencv::{imgcodecs, imgproc};

use super::renders::{MARGIN, Render};
use crate::gaze::Normalization;
use crate::gaze::normalization::standardized;
use crate::synth::{Dice, ramp};

/// A network input and its label.
pub struct Sample {
    pub pixels: Vec<f32>,
    pub label: [f32; 3],
}

pub fn augmented(render: &Render, input: &Normalization, dice: &mut Dice) -> Result<Sample> {
    let [width, height] = input.size.map(|side| side as i32);
    let (channels, spare) = (input.channels() as i32, 2 * MARGIN as i32);
    let flat = Mat::from_slice(&render.pixels)?;
    let whole = flat.reshape(channels, height + spare)?;
    let [left, top] = [(); 2].map(|()| dice.index(spare as usize + 1) as i32);
    let mut picture = whole.roi(Rect::new(left, top, width, height))?.try_clone()?;

    let mut label = render.label;
    if dice.chance(0.5) {
        core::flip(&picture.clone(), &mut picture, 1)?;
        label[1] = -label[1];
    }
    if dice.chance(0.05) {
        // Something in front of the face, at most as large as one eye.
        let corner = [width, height].map(|side| dice.between(-0.2, 1.0) * side as f32);
        let size = [0.3 * width as f32, height as f32].map(|side| dice.between(0.2, 1.0) * side);
        let cover = Rect::new(corner[0] as i32, corner[1] as i32, size[0] as i32, size[1] as i32);
        imgproc::rectangle(
            &mut picture,
            cover,
            Scalar::all(dice.between(0.0, 220.0).into()),
            imgproc::FILLED,
            imgproc::LINE_8,
            0,
        )?;
    }

    relight(&mut picture, dice)?;
    let picture = through_camera(picture, (input.pixel_size * 1000.0) as f32, dice)?;
    Ok(Sample { pixels: standardized(picture.data_bytes()?), label })
}

/// A gradient, the edge of a shadow, exposure and a tone curve.
fn relight(picture: &mut Mat, dice: &mut Dice) -> Result<()> {
    let (rows, row_length) =
        (picture.rows() as usize, (picture.cols() * picture.channels()) as usize);
    let gamma = dice.normal(0.25).exp();
    let dimming = 1.0 - dice.sometimes(0.08, 0.3, 0.8);
    let exposure = dimming * (dice.between(0.6, 1.15) + dice.sometimes(0.1, 0.0, 0.5));
    let curve: [f32; 256] =
        std::array::from_fn(|level| 255.0 * exposure * (level as f32 / 255.0).powf(gamma));
    let slope = [dice.normal(0.3), dice.normal(0.2)];
    let (shadow, edge, softness) =
        (dice.sometimes(0.25, 0.1, 0.55), dice.vector(1.0), dice.between(0.05, 0.5));
    for (row, pixels) in picture.data_bytes_mut()?.chunks_mut(row_length).enumerate() {
        let y = row as f32 / rows as f32 - 0.5;
        for (column, pixel) in pixels.iter_mut().enumerate() {
            let x = column as f32 / row_length as f32 - 0.5;
            let shade = 1.0
                - shadow * ramp(-softness, softness, edge.x * x + 0.5 * edge.y * y + 0.2 * edge.z);
            *pixel = (curve[usize::from(*pixel)] * shade * (1.0 + slope[0] * x + slope[1] * y)
                + 0.5) as u8;
        }
    }
    Ok(())
}

/// As a camera at some distance would record it, and normalisation would enlarge it again.
fn through_camera(mut picture: Mat, millimetres_a_pixel: f32, dice: &mut Dice) -> Result<Mat> {
    let size = picture.size()?;
    let camera_pixel = dice.sometimes(0.35, 1.0, 2.5) + dice.sometimes(0.08, 1.0, 2.0);
    let shrink = (camera_pixel / millimetres_a_pixel).max(1.0);
    let defocus = dice.sometimes(0.6, 0.0, 0.7) + dice.sometimes(0.06, 0.0, 1.0);
    let blur = (0.4 * (shrink - 1.0)).hypot(defocus).max(0.1);
    let mut blurred = Mat::default();
    imgproc::gaussian_blur_def(&picture, &mut blurred, Size::default(), blur.into())?;
    let [width, height] =
        [size.width, size.height].map(|side| (side as f32 / shrink).round() as i32);
    imgproc::resize_def(&blurred, &mut picture, Size::new(width, height))?;

    if dice.chance(0.25) {
        let sharpening = f64::from(dice.between(0.2, 1.2));
        imgproc::gaussian_blur_def(&picture, &mut blurred, Size::new(5, 5), 1.0)?;
        core::add_weighted_def(
            &picture.clone(),
            1.0 + sharpening,
            &blurred,
            -sharpening,
            0.0,
            &mut picture,
        )?;
    }
    let noise = dice.between(0.3, 2.5) + dice.sometimes(0.25, 0.0, 6.0);
    for pixel in picture.data_bytes_mut()? {
        *pixel = (f32::from(*pixel) + dice.normal(noise) + 0.5) as u8;
    }
    if dice.chance(0.35) {
        let quality =
            Vector::from_slice(&[imgcodecs::IMWRITE_JPEG_QUALITY, dice.between(35.0, 95.0) as i32]);
        let mut jpeg = Vector::new();
        imgcodecs::imencode(".jpg", &picture, &mut jpeg, &quality)?;
        picture = imgcodecs::imdecode(&jpeg, imgcodecs::IMREAD_UNCHANGED)?;
    }
    imgproc::resize_def(&picture, &mut blurred, size)?;
    Ok(blurred)
}
