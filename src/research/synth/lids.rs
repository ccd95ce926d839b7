//! An eye's opening as seen from the front: two curves over x.

use super::Vec3;
use super::head_model::Rim;

const SAMPLES: usize = 33;

#[derive(Clone)]
pub struct Lids {
    pub inner: Vec3,
    pub outer: Vec3,
    upper: [Vec3; SAMPLES],
    lower: [Vec3; SAMPLES],
}

impl Lids {
    pub fn of(rim: &Rim, vertices: &[Vec3]) -> Self {
        let [upper, lower] = [&rim.upper, &rim.lower]
            .map(|lid| lid.iter().map(|&v| vertices[v]).collect::<Vec<_>>());
        Self::through(&upper, &lower)
    }

    /// Both curves run from the inner corner to the outer.
    pub fn through(upper: &[Vec3], lower: &[Vec3]) -> Self {
        let (inner, outer) = (upper[0], upper[upper.len() - 1]);
        let along = |point: &Vec3| (point.x - inner.x) / (outer.x - inner.x);
        let resampled = |curve: &[Vec3]| {
            std::array::from_fn(|sample| {
                let t = sample as f32 / (SAMPLES - 1) as f32;
                let next = curve[1..]
                    .iter()
                    .position(|point| along(point) >= t)
                    .map_or(curve.len() - 1, |i| i + 1);
                let (from, to) = (along(&curve[next - 1]), along(&curve[next]));
                curve[next - 1]
                    .lerp(&curve[next], ((t - from) / (to - from).max(1e-4)).clamp(0.0, 1.0))
            })
        };
        Self { inner, outer, upper: resampled(upper), lower: resampled(lower) }
    }

    /// 0 at the inner corner and 1 at the outer.
    pub fn along(&self, x: f32) -> f32 {
        (x - self.inner.x) / (self.outer.x - self.inner.x)
    }

    pub fn upper(&self, along: f32) -> Vec3 {
        interpolate(&self.upper, along)
    }

    pub fn lower(&self, along: f32) -> Vec3 {
        interpolate(&self.lower, along)
    }

    pub fn centre(&self) -> Vec3 {
        (self.inner + self.outer) / 2.0
    }

    pub fn opening(&self) -> f32 {
        self.upper(0.5).y - self.lower(0.5).y
    }

    /// How far above the lower lid and below the upper one a point is; negative outside.
    pub fn clearance(&self, point: &Vec3) -> f32 {
        let along = self.along(point.x);
        (self.upper(along).y - point.y).min(point.y - self.lower(along).y)
    }
}

fn interpolate(curve: &[Vec3; SAMPLES], along: f32) -> Vec3 {
    let position = along.clamp(0.0, 1.0) * (SAMPLES - 1) as f32;
    let index = (position as usize).min(SAMPLES - 2);
    curve[index].lerp(&curve[index + 1], position - index as f32)
}
