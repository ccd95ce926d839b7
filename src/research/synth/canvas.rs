//! A picture with depth, and the two things that are drawn on it: triangles and strokes.

use super::{Colour, Vec2, Vec3};
use crate::geometry::View;

/// The triangle that a pixel shows, and the pixel's barycentric weights in it.
pub type Fragment = Option<(u32, Vec3)>;

/// The triangles of a mesh that lie in a canvas or just beside it.
pub struct FramedMesh {
    pub triangles: Vec<[usize; 3]>,
    projected: Vec<Vec3>,
}

pub struct Canvas {
    pub width: usize,
    pub height: usize,
    pub camera: Vec3,
    view_from_head: nalgebra::Matrix3<f32>,
    focal: f32,
    pub colours: Vec<Colour>,
    pub depths: Vec<f32>,
}

impl Canvas {
    /// Has `samples` pixels along each side of one of the view's.
    pub fn new(camera: Vec3, view: &View, samples: usize) -> Self {
        let [width, height] = view.size.map(|side| side as usize * samples);
        Self {
            width,
            height,
            camera,
            view_from_head: view.camera_from_view.matrix().transpose().cast(),
            focal: view.focal as f32 * samples as f32,
            colours: vec![Colour::zeros(); width * height],
            depths: vec![f32::INFINITY; width * height],
        }
    }

    fn middle(&self) -> Vec2 {
        Vec2::new(self.width as f32 - 1.0, self.height as f32 - 1.0) / 2.0
    }

    /// A point's pixel and its depth.
    pub fn project(&self, point: &Vec3) -> Vec3 {
        let seen = self.view_from_head * (point - self.camera);
        (seen.xy() * (self.focal / seen.z) + self.middle()).push(seen.z)
    }

    pub fn pixel(&self, index: usize) -> Vec2 {
        Vec2::new((index % self.width) as f32, (index / self.width) as f32)
    }

    /// The inverse of [`Self::pixel`], with the edges repeated.
    pub fn index(&self, pixel: Vec2) -> usize {
        let nearest = |at: f32, side: usize| ((at + 0.5) as usize).min(side - 1);
        nearest(pixel.y, self.height) * self.width + nearest(pixel.x, self.width)
    }

    pub fn pixels_a_millimetre(&self, projected: &Vec3) -> f32 {
        self.focal / projected.z
    }

    /// The unit vector along which a pixel looks.
    pub fn ray(&self, index: usize) -> Vec3 {
        self.view_from_head
            .tr_mul(&(self.pixel(index) - self.middle()).push(self.focal))
            .normalize()
    }

    /// The pixels inside a rectangle, as index and position.
    pub fn within(&self, low: Vec2, high: Vec2) -> impl Iterator<Item = (usize, Vec2)> + use<> {
        let span = |low: f32, high: f32, side: usize| {
            (low + 0.9999) as usize..((high + 1.0) as usize).min(side)
        };
        let (columns, width) = (span(low.x, high.x, self.width), self.width);
        span(low.y, high.y, self.height).flat_map(move |y| {
            columns.clone().map(move |x| (y * width + x, Vec2::new(x as f32, y as f32)))
        })
    }

    pub fn framed(&self, vertices: &[Vec3], triangles: &[[usize; 3]]) -> FramedMesh {
        let projected: Vec<_> = vertices.iter().map(|vertex| self.project(vertex)).collect();
        let reach = self.middle().add_scalar(4.0);
        let edges_passed = |pixel: &Vec3| {
            let at = pixel.xy() - self.middle();
            let passed = [at.x < -reach.x, at.x > reach.x, at.y < -reach.y, at.y > reach.y];
            u32::from_le_bytes(passed.map(u8::from))
        };
        let passed: Vec<_> = projected.iter().map(edges_passed).collect();
        let inside = triangles.iter().filter(|&&[a, b, c]| passed[a] & passed[b] & passed[c] == 0);
        FramedMesh { triangles: inside.copied().collect(), projected }
    }

    /// Fills the depths, and says what each pixel shows.
    pub fn rasterize(&mut self, FramedMesh { triangles, projected }: &FramedMesh) -> Vec<Fragment> {
        let mut fragments = vec![None; self.depths.len()];
        for (index, triangle) in triangles.iter().enumerate() {
            let [a, b, c] = triangle.map(|vertex| projected[vertex]);
            let depths = Vec3::new(a.z, b.z, c.z);
            let [a, b, c] = [a.xy(), b.xy(), c.xy()];
            let area = (b - a).perp(&(c - a));
            // The picture's y points down, so triangles that face the camera have negative area.
            if area >= 0.0 {
                continue;
            }
            for (pixel, p) in self.within(a.inf(&b).inf(&c), a.sup(&b).sup(&c)) {
                let (u, v) = ((b - p).perp(&(c - p)) / area, (c - p).perp(&(a - p)) / area);
                let weights = Vec3::new(u, v, 1.0 - u - v);
                if u.min(v).min(weights.z) >= -1e-4 && weights.dot(&depths) < self.depths[pixel] {
                    self.depths[pixel] = weights.dot(&depths);
                    fragments[pixel] = Some((index as u32, weights));
                }
            }
        }
        fragments
    }

    /// A line through `points`, `thickness` millimetres wide, hidden by what is in front of it.
    pub fn stroke(&mut self, points: &[Vec3], thickness: f32, colour: Colour) {
        for ends in points.windows(2) {
            let (from, to) = (self.project(&ends[0]), self.project(&ends[1]));
            let (width, line) = (thickness * self.pixels_a_millimetre(&from), (to - from).xy());
            let reach = width.max(1.0) / 2.0 + 0.5;
            for (pixel, p) in self
                .within(from.inf(&to).xy().add_scalar(-reach), from.sup(&to).xy().add_scalar(reach))
            {
                let along =
                    ((p - from.xy()).dot(&line) / line.norm_squared().max(1e-6)).clamp(0.0, 1.0);
                let nearest = from.lerp(&to, along);
                let cover = (reach - (p - nearest.xy()).norm()).min(1.0) * width.min(1.0);
                if cover > 0.0 && nearest.z < self.depths[pixel] + 0.7 {
                    self.colours[pixel] = self.colours[pixel].lerp(&colour, cover);
                }
            }
        }
    }
}
