//! Spheres and boxes, in their own frame.

use anyhow::{Result, bail, ensure};
use nalgebra::{Point3, Vector3};

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Sphere { radius: f64 },
    Box { size: Vector3<f64> },
}

impl Shape {
    /// From the two fields of a file or a message, of which one is left zero.
    pub fn new(radius: f64, size: Vector3<f64>) -> Result<Self> {
        let sound = size.iter().chain([&radius]).all(|length| length.is_finite() && *length >= 0.0);
        ensure!(sound, "its radius or size is negative or not a number");
        Ok(match (radius > 0.0, size.max() > 0.0) {
            (true, true) => bail!("it has both a radius and a size"),
            (false, true) => Self::Box { size },
            (_, false) => Self::Sphere { radius },
        })
    }

    /// The radius of the sphere that holds it.
    pub fn reach(&self) -> f64 {
        match self {
            Self::Sphere { radius } => *radius,
            Self::Box { size } => size.norm() / 2.0,
        }
    }

    /// The size of the box that holds it.
    pub fn size(&self) -> Vector3<f64> {
        match self {
            Self::Sphere { radius } => Vector3::repeat(2.0 * radius),
            Self::Box { size } => *size,
        }
    }

    pub fn contains(&self, point: &Point3<f64>) -> bool {
        match self {
            Self::Sphere { radius } => point.coords.norm() <= *radius,
            Self::Box { size } => point.coords.abs() <= size / 2.0,
        }
    }

    /// Whether the straight line between two points touches it.
    pub fn crosses(&self, from: &Point3<f64>, to: &Point3<f64>) -> bool {
        let line = to - from;
        let Self::Box { size } = self else {
            let along = (-from.coords.dot(&line) / line.norm_squared()).clamp(0.0, 1.0);
            return self.contains(&(from + line * along));
        };
        let (entries, exits) = slabs(size, from, &line);
        entries.max().max(0.0) <= exits.min().min(1.0)
    }

    /// How far along a ray from outside it enters a box, and the normal of the side that it enters.
    pub fn box_entry(
        &self,
        origin: &Point3<f64>,
        direction: &Vector3<f64>,
    ) -> Option<(f64, Vector3<f64>)> {
        let Self::Box { size } = self else { return None };
        let (entries, exits) = slabs(size, origin, direction);
        let (axis, distance) = entries.argmax();
        let normal = Vector3::ith(axis, -direction[axis].signum());
        (distance > 0.0 && distance.is_finite() && distance <= exits.min())
            .then_some((distance, normal))
    }

    /// The two ends of each edge of the box that holds it.
    pub fn edges(&self) -> impl Iterator<Item = [Point3<f64>; 2]> {
        let size = self.size();
        let corner = move |bits: usize| {
            Point3::from(Vector3::from_fn(|axis, _| size[axis] * ((bits >> axis & 1) as f64 - 0.5)))
        };
        let pairs = (0..8).flat_map(|from| [1, 2, 4].map(|bit| (from, from | bit)));
        pairs.filter(|(from, to)| from != to).map(move |(from, to)| [corner(from), corner(to)])
    }

    /// The middles of its cells, when it is cut into this many along each axis.
    pub fn cells(&self, counts: Vector3<usize>) -> impl Iterator<Item = Point3<f64>> {
        let middle = move |cell: usize| {
            let index = Vector3::new(cell, cell / counts.x, cell / (counts.x * counts.y));
            let share = index.zip_map(&counts, |i, n| ((i % n) as f64 + 0.5) / n as f64 - 0.5);
            Point3::from(share.component_mul(&self.size()))
        };
        (0..counts.product()).map(middle).filter(|point| self.contains(point))
    }
}

/// Along each axis, at what multiples of `step` a line enters and leaves the extent of a box.
fn slabs(
    size: &Vector3<f64>,
    from: &Point3<f64>,
    step: &Vector3<f64>,
) -> (Vector3<f64>, Vector3<f64>) {
    let [low, high] = [-0.5, 0.5].map(|side| (size * side - from.coords).component_div(step));
    (low.inf(&high), low.sup(&high))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_line_crosses_a_shape_if_and_only_if_one_of_its_points_is_inside() {
        let mut random = StdRng::seed_from_u64(4);
        let mut vector =
            |low: f64, high: f64| Vector3::from_fn(|_, _| random.random_range(low..high));
        let mut crossings = 0;
        for _ in 0..500 {
            let (from, to) = (Point3::from(vector(-1.0, 1.0)), Point3::from(vector(-1.0, 1.0)));
            let size = vector(0.2, 1.2);
            let shapes = |scale: f64| {
                [Shape::Box { size: size * scale }, Shape::Sphere { radius: size.x / 2.0 * scale }]
            };
            for (shape, larger) in shapes(1.0).iter().zip(shapes(1.05)) {
                let touches = |shape: &Shape| {
                    (0..=1000).any(|step| shape.contains(&from.lerp(&to, f64::from(step) / 1000.0)))
                };
                let crosses = shape.crosses(&from, &to);
                assert!(if crosses { touches(&larger) } else { !touches(shape) });
                crossings += usize::from(crosses);
            }
        }
        assert!((100..900).contains(&crossings));
    }
}
