//! The picture that a virtual view takes of a frame.

use anyhow::Result;
use nalgebra::Point2;
use opencv::core::{
    BORDER_CONSTANT, CV_8UC1, CV_8UC3, Mat, Rect, Scalar, Size, ToInputArray, Vec2f, no_array,
};
use opencv::imgproc;
use opencv::prelude::*;

use super::{Camera, Frame, Tone};
use crate::geometry::View;

/// The warp is computed exactly at this spacing, in pixels, and interpolated in between.
const GRID: i32 = 8;

impl View {
    /// The picture that this view would take: undistorted, and black outside the frame.
    pub fn capture(&self, frame: &Frame, camera: &Camera, tone: Tone) -> Result<Mat> {
        let [width, height] = self.size.map(|side| side as i32);
        // One cell more on each side, because `resize` does not extrapolate.
        let [columns, rows] = self.size.map(|side| side.div_ceil(GRID as u32) as i32 + 2);
        let at = |cell: i32| (f64::from(cell) - 0.5) * f64::from(GRID) - 0.5;
        let rays: Vec<_> =
            (0..rows * columns).map(|i| self.ray(at(i % columns), at(i / columns))).collect();
        let pixels = camera.project(&rays)?;

        let Some(region) = covered_region(&pixels, frame.size()) else {
            let kind = if matches!(tone, Tone::Grey) { CV_8UC1 } else { CV_8UC3 };
            return Ok(Mat::new_rows_cols_with_default(height, width, kind, Scalar::all(0.0))?);
        };
        // Average a large face down first: sampling it directly would alias.
        let middle = (rows / 2 * columns + columns / 2) as usize;
        let step = (pixels[middle + 1] - pixels[middle]).norm() / f64::from(GRID);
        let shrink = ((step + 0.4) as i32).clamp(1, region.width.min(region.height));
        let small = Size::new(region.width / shrink, region.height / shrink);
        let in_shrunk = |value: f64, start: i32| {
            ((value - f64::from(start) + 0.5) / f64::from(shrink) - 0.5) as f32
        };
        let grid: Vec<_> = pixels
            .iter()
            .map(|p| Vec2f::from([in_shrunk(p.x, region.x), in_shrunk(p.y, region.y)]))
            .collect();
        let grid = Mat::new_rows_cols_with_data(rows, columns, &grid)?;
        let mut map = Mat::default();
        imgproc::resize_def(&grid, &mut map, Size::new(columns * GRID, rows * GRID))?;
        let map = map.roi(Rect::new(GRID, GRID, width, height))?;
        frame.resampled(Rect::from_point_size(region.tl(), small * shrink), tone, 1, |source| {
            if shrink == 1 {
                return remapped(source, &map);
            }
            let mut shrunk = Mat::default();
            imgproc::resize(source, &mut shrunk, small, 0.0, 0.0, imgproc::INTER_AREA)?;
            remapped(&shrunk, &map)
        })
    }
}

fn remapped(source: &impl ToInputArray, map: &impl ToInputArray) -> Result<Mat> {
    let (mut picture, black) = (Mat::default(), Scalar::all(0.0));
    imgproc::remap(
        source,
        &mut picture,
        map,
        &no_array(),
        imgproc::INTER_LINEAR,
        BORDER_CONSTANT,
        black,
    )?;
    Ok(picture)
}

fn covered_region(pixels: &[Point2<f64>], size: [u32; 2]) -> Option<Rect> {
    let [(left, right), (top, bottom)] = [0, 1].map(|axis| {
        let values = || pixels.iter().map(|p| p[axis]);
        let low = values().fold(f64::INFINITY, f64::min).floor() - 1.0;
        let high = values().fold(f64::NEG_INFINITY, f64::max).ceil() + 2.0;
        (low.max(0.0) as i32, high.min(f64::from(size[axis])) as i32)
    });
    (left < right && top < bottom).then(|| Rect::new(left, top, right - left, bottom - top))
}
