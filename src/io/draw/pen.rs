//! Draws lines of the camera's optical frame on its image.

use anyhow::Result;
use nalgebra::{Point3, Vector3};
use opencv::core::{Mat, Point, Rect, Scalar};
use opencv::imgproc::{self, FILLED, LINE_AA};
use opencv::prelude::*;

use crate::camera::Camera;

/// Lines are drawn in pieces of this many metres, because the lens bends them and a part may lie
/// behind the camera.
const PIECE: f64 = 0.05;

pub struct Pen<'a> {
    pub image: Mat,
    pub camera: &'a Camera,
    /// The width of an ordinary line, in pixels.
    pub thickness: i32,
}

impl Pen<'_> {
    /// Straight lines between pairs of points. Returns the box around what is in front of the lens.
    pub fn lines(
        &mut self,
        lines: impl IntoIterator<Item = [Point3<f64>; 2]>,
        colour: Scalar,
        thickness: i32,
    ) -> Result<Option<Rect>> {
        let mut ends = Vec::new();
        for [from, to] in lines {
            let pieces = ((to - from).norm() / PIECE).ceil().clamp(1.0, 100.0);
            let along = |piece: u32| from.lerp(&to, f64::from(piece) / pieces);
            ends.extend((0..pieces as u32).flat_map(|piece| [along(piece), along(piece + 1)]));
        }
        let pixels = self.pixels(&ends)?;
        let pieces = pixels.chunks(2).filter_map(|pair| pair[0].zip(pair[1]));
        for (colour, thickness) in strokes(colour, thickness) {
            for (from, to) in pieces.clone() {
                imgproc::line(&mut self.image, from, to, colour, thickness, LINE_AA, 0)?;
            }
        }
        Ok(pieces.map(|(from, to)| around(from, 1) | around(to, 1)).reduce(|a, b| a | b))
    }

    /// The box around the highest of these points that is in the image.
    pub fn highest(&self, points: &[Point3<f64>]) -> Result<Option<Rect>> {
        let image = Rect::from_point_size(Point::default(), self.image.size()?);
        let inside = self.pixels(points)?.into_iter().flatten().filter(|at| image.contains(*at));
        Ok(inside.min_by_key(|at| (at.y, at.x)).map(|at| around(at, 1)))
    }

    /// A sphere's outline. Returns the box around it.
    pub fn ring(
        &mut self,
        centre: &Point3<f64>,
        radius: f64,
        colour: Scalar,
        thickness: i32,
    ) -> Result<Option<Rect>> {
        let pixels = self.pixels(&[*centre, centre + Vector3::x() * radius])?;
        let [Some(middle), Some(edge)] = pixels[..] else { return Ok(None) };
        let radius = (edge - middle).norm().max(2.0) as i32;
        for (colour, thickness) in strokes(colour, thickness) {
            imgproc::circle(&mut self.image, middle, radius, colour, thickness, LINE_AA, 0)?;
        }
        Ok(Some(around(middle, radius)))
    }

    /// Of the same size at any distance. Returns the box around it.
    pub fn dot(&mut self, point: &Point3<f64>, colour: Scalar) -> Result<Option<Rect>> {
        let Some(middle) = self.pixels(&[*point])?[0] else { return Ok(None) };
        let radius = 2 * self.thickness + 1;
        imgproc::circle(&mut self.image, middle, radius, colour, FILLED, LINE_AA, 0)?;
        Ok(Some(around(middle, radius)))
    }

    pub fn rectangle(&mut self, area: Rect, colour: Scalar, thickness: i32) -> Result<()> {
        for (colour, thickness) in strokes(colour, thickness) {
            imgproc::rectangle(&mut self.image, area, colour, thickness, LINE_AA, 0)?;
        }
        Ok(())
    }

    /// `None` behind the camera or far outside the image.
    fn pixels(&self, points: &[Point3<f64>]) -> Result<Vec<Option<Point>>> {
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let projected = self.camera.project(&Vec::from_iter(points.iter().map(|p| p.coords)))?;
        let pixels = points.iter().zip(projected).map(|(point, pixel)| {
            (point.z > 0.01 && pixel.coords.norm() < 20_000.0)
                .then(|| Point::new(pixel.x.round() as i32, pixel.y.round() as i32))
        });
        Ok(pixels.collect())
    }
}

/// A dark stroke under the coloured one, so that a line shows on a bright wall too.
fn strokes(colour: Scalar, thickness: i32) -> [(Scalar, i32); 2] {
    [(Scalar::all(50.0), thickness + thickness.min(2)), (colour, thickness)]
}

fn around(middle: Point, radius: i32) -> Rect {
    Rect::new(middle.x - radius, middle.y - radius, 2 * radius, 2 * radius)
}
