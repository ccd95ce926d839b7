//! Tables and screens, and the gaze's point on them.

use nalgebra::{Isometry3, Matrix3, Point3, Vector3};
use prap_gaze::attention::EventKind::*;
use prap_gaze::attention::{Target, Targets};
use prap_gaze::geometry::Shape;
use rand::prelude::*;

use crate::stage::*;

fn surface(name: &str, pose: Isometry3<f64>, size: [f64; 3]) -> Target {
    Target { name: name.into(), pose, shape: Shape::Box { size: size.into() }, is_surface: true }
}

/// Its top is at the height of [`on_table`].
fn table() -> Target {
    surface("table", Isometry3::translation(0.0, 0.47, 0.5), [1.2, 0.04, 0.8])
}

#[test]
fn a_table_is_never_picked_and_is_no_rival_of_what_lies_on_it() {
    let sheet = Shape::Box { size: Vector3::new(0.1, 0.0, 0.1) };
    let mut stage = Stage::default();
    stage.put([table(), target("sheet", on_table(0.0) + Vector3::y() * 0.001, sheet)]);
    assert_eq!(stage.hold(2.0, &[looking(1.0, on_table(0.4))]), []);
    let point = stage.see(looking(1.0, on_table(0.4))).gaze_point.unwrap();
    assert!(point.surface == "table" && (point.position - on_table(0.4)).norm() < 1e-9);
    assert_eq!(stage.hold(1.0, &[looking(1.0, on_table(0.0))]), [ObjectLookStarted, ObjectPicked]);
    stage.hold(0.2, &[looking(1.0, ROBOT)]);
    assert_eq!(stage.see(looking(1.0, ROBOT)).gaze_point, None);
}

#[test]
fn a_surface_hides_what_is_behind_it() {
    let under = Point3::new(0.0, 0.675, 0.25);
    let floor = surface("floor", Isometry3::translation(0.0, 1.2, 0.0), [9.0, 0.0, 9.0]);
    let mut stage = Stage::default();
    stage.put([floor, table(), target("shoe", under, CUP)]);
    assert_eq!(stage.hold(2.0, &[looking(1.0, under)]), []);
    assert_eq!(stage.see(looking(1.0, under)).gaze_point.unwrap().surface, "table");
}

#[test]
fn a_surface_must_be_a_box() {
    let error = Targets::new(vec![Target { shape: CUP, ..table() }]).unwrap_err();
    assert!(error.to_string().contains("needs a size"));
}

#[test]
fn the_covariance_is_that_of_rays_with_this_sigma_on_any_surface() {
    let mut random = StdRng::seed_from_u64(10);
    for _ in 0..50 {
        let mut vector = |reach: f64| Vector3::from_fn(|_, _| random.random_range(-reach..reach));
        let (at, mut stage) = (Point3::from(vector(0.3)), Stage::default());
        stage.put([surface("screen", Isometry3::new(at.coords, vector(0.5)), [9.0, 9.0, 0.0])]);
        let face = stage.see(looking(1.0, at));
        let (ray, point) = (face.ray.unwrap(), face.gaze_point.unwrap());
        // Where a ray lands that is off by a thousandth of a sigma along one axis.
        let spread = |axis: usize| {
            let off = ray.axes()[axis] * ray.sigmas_deg[axis].to_radians() / 1000.0;
            let nudged = prap_gaze::geometry::UncertainRay {
                direction: (ray.direction + off).normalize(),
                ..ray
            };
            let moved =
                stage.camera.latest.scene.gaze_point(&nudged).unwrap().position - point.position;
            moved * moved.transpose() * 1e6
        };
        let expected: Matrix3<f64> = spread(0) + spread(1);
        assert!((point.position - at).norm() < 1e-9);
        assert!((point.covariance() - expected).norm() < 0.01 * expected.norm());
    }
}
