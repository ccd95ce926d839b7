//! How long gaze points lay on each part of one side of a surface.

use nalgebra::{DMatrix, Point3, Vector2, Vector3};

use crate::attention::{Target, Targets};

/// Along the longer edge.
const CELLS: f64 = 40.0;
/// An object is on a side if its middle is within this many metres of it.
const ON_THE_SIDE: f64 = 0.3;

pub struct HeatMap {
    /// Out of the side, in the camera's frame when it was first looked at.
    pub normal: Vector3<f64>,
    /// Width and height in metres, for somebody who faces the side.
    pub size: Vector2<f64>,
    /// Indexed from the left, and then from the bottom.
    pub seconds: DMatrix<f64>,
    /// Right, up and out of the side, in the surface's own frame.
    axes: [Vector3<f64>; 3],
    /// The surface and everything else, when it was last looked at.
    scene: (Target, Targets),
}

impl HeatMap {
    /// Adds to the map of the side on which `eyes` see the point. `surface` is one of `targets`.
    pub(super) fn add(
        sides: &mut Vec<Self>,
        (surface, targets): (&Target, &Targets),
        [eyes, point]: [Point3<f64>; 2],
        seconds: f64,
    ) {
        let [eyes, point] = [eyes, point].map(|at| surface.pose.inverse_transform_point(&at));
        let axis = (point.coords.abs() - surface.shape.size() / 2.0).imax();
        let out = Vector3::ith(axis, eyes[axis].signum());
        let index = sides.iter().position(|side| side.axes[2] == out).unwrap_or_else(|| {
            sides.push(Self::new(out, surface));
            sides.len() - 1
        });
        let map = &mut sides[index];
        map.scene = (surface.clone(), targets.clone());
        let shares = map.along_axes(&point).xy().component_div(&map.size).add_scalar(0.5);
        let cell = |share: f64, count: usize| ((share * count as f64) as usize).min(count - 1);
        let (columns, rows) = map.seconds.shape();
        map.seconds[(cell(shares.x, columns), cell(shares.y, rows))] += seconds;
    }

    fn new(out: Vector3<f64>, surface: &Target) -> Self {
        let normal = surface.pose * out;
        // On a table, up is away from the camera.
        let up = if normal.iamax() == 1 { Vector3::z() } else { -Vector3::y() };
        let up = surface.pose.inverse_transform_vector(&up);
        let edge = (up - out * up.dot(&out)).iamax();
        let up = Vector3::ith(edge, up[edge].signum());
        let axes = [up.cross(&out), up, out];
        let size = Vector2::from_fn(|i, _| axes[i].abs().dot(&surface.shape.size()).max(1e-3));
        let cells = (size / size.max() * CELLS).map(|count| count.round().max(1.0) as usize);
        let seconds = DMatrix::zeros(cells.x, cells.y);
        Self { normal, size, seconds, axes, scene: (surface.clone(), Targets::default()) }
    }

    /// The objects on the side, and how far each is to the right of its middle and above it.
    pub fn objects(&self) -> impl Iterator<Item = (&str, Vector2<f64>)> {
        let (surface, targets) = &self.scene;
        let top = self.axes[2].abs().dot(&surface.shape.size()) / 2.0;
        targets.objects().filter_map(move |object| {
            let at = self.along_axes(&surface.pose.inverse_transform_point(&object.centre()));
            let is_on_it = (at.z - top).abs() <= ON_THE_SIDE && at.xy().abs() <= self.size / 2.0;
            is_on_it.then_some((object.name.as_str(), at.xy()))
        })
    }

    fn along_axes(&self, point: &Point3<f64>) -> Vector3<f64> {
        self.axes.map(|axis| axis.dot(&point.coords)).into()
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::Isometry3;

    use super::*;
    use crate::geometry::Shape;

    /// The one warm cell of a box at the origin, turned about x, and the number of cells.
    fn warm_cell(size: [f64; 3], turn: f64, point: [f64; 3]) -> [(usize, usize); 2] {
        let (pose, shape) =
            (Isometry3::rotation(Vector3::x() * turn), Shape::Box { size: size.into() });
        let surface = Target { name: "a".into(), pose, shape, is_surface: true };
        let (eyes, mut sides) = (Point3::new(0.0, -1.0, 1.0), Vec::new());
        HeatMap::add(&mut sides, (&surface, &Targets::default()), [eyes, point.into()], 1.0);
        [sides[0].seconds.iamax_full(), sides[0].seconds.shape()]
    }

    #[test]
    fn a_side_is_mapped_as_somebody_who_faces_it_sees_it() {
        // The far right corner of a table that is higher than it is deep, also with z as its up.
        let corner = [0.49, -0.4, 0.24];
        for (size, turn) in [([1.0, 0.8, 0.5], 0.0), ([1.0, 0.5, 0.8], 90f64.to_radians())] {
            assert_eq!(warm_cell(size, turn, corner), [(39, 19), (40, 20)]);
        }
        // The top of a screen, on the camera's right and so on its viewer's left.
        assert_eq!(warm_cell([1.0, 0.5, 0.0], 0.0, [0.49, -0.24, 0.0]), [(0, 19), (40, 20)]);
    }
}
