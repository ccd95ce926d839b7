//! What one ray is probably aimed at: the robot, a target, another face, or nothing known.

use nalgebra::{Point3, Vector2, Vector3};

use super::Target;
use crate::geometry::UncertainRay;

/// The prior: one known thing is looked at as often as so many square degrees of empty view.
const EMPTY_VIEW_PER_THING: f64 = 3500.0;
/// A thing of a larger angular radius than this is looked at more often, in proportion.
const LARGE_DEG: f64 = 4.0;
/// Things that the ray misses by more sigmas than this have no chance.
const REACH_SIGMAS: f64 = 5.0;
/// This many things nearest the ray are cut into cells and hide each other; the rest are blobs.
const DETAILED: usize = 16;
const MAX_CELLS_AN_AXIS: usize = 10;
/// A partly hidden thing is looked at as often as a free one, while this share of it shows.
const ENOUGH_SHOWS: f64 = 0.25;
/// A hidden cell against one that shows. Not zero, because poses and sizes are rough.
const HIDDEN_WEIGHT: f64 = 0.003;

#[derive(Default)]
pub struct Belief<'a> {
    /// The robot's parts and the targets that have any chance, likeliest first.
    pub parts: Vec<(&'a Target, f64)>,
    pub objects: Vec<(&'a Target, f64)>,
    /// Likewise, other people's heads.
    pub faces: Vec<(&'a Target, f64)>,
}

impl<'a> Belief<'a> {
    pub fn new(
        ray: &UncertainRay,
        robot: &'a [Target],
        faces: impl Iterator<Item = &'a Target>,
        objects: impl Iterator<Item = &'a Target>,
        surfaces: impl Iterator<Item = &'a Target>,
    ) -> Self {
        let viewer = Viewer { ray, axes: ray.axes() };
        let surfaces = viewer.nearest(surfaces);
        let (mut parts, mut objects) =
            (viewer.odds(robot.iter(), None), viewer.odds(objects, Some(&surfaces)));
        let mut faces = viewer.odds(faces, None);
        let total =
            1.0 + parts.iter().chain(&objects).chain(&faces).map(|(_, odds)| odds).sum::<f64>();
        parts.iter_mut().chain(&mut objects).chain(&mut faces).for_each(|(_, odds)| *odds /= total);
        Self { parts, objects, faces }
    }

    pub fn robot(&self) -> f64 {
        self.parts.iter().fold(0.0, |sum, (_, probability)| sum + probability)
    }

    pub fn any_object(&self) -> f64 {
        self.objects.iter().fold(0.0, |sum, (_, probability)| sum + probability)
    }
}

struct Viewer<'a> {
    ray: &'a UncertainRay,
    axes: [Vector3<f64>; 2],
}

/// A thing as the eyes see it, in degrees.
struct Seen<'a> {
    thing: &'a Target,
    toward: Vector3<f64>,
    radius: f64,
    miss: f64,
}

impl Viewer<'_> {
    /// The things that the ray may be on, nearest to it first.
    fn nearest<'a>(&self, things: impl Iterator<Item = &'a Target>) -> Vec<Seen<'a>> {
        let eyes = &self.ray.origin;
        let seen = |thing: &'a Target| {
            let (toward, radius) = (thing.centre() - eyes, thing.angular_radius_deg(eyes));
            let miss = toward.angle(&self.ray.direction).to_degrees() - radius;
            (miss < REACH_SIGMAS * self.ray.sigmas_deg.max()).then_some(Seen {
                thing,
                toward,
                radius,
                miss,
            })
        };
        let mut near: Vec<_> = things.filter_map(seen).collect();
        near.sort_by(|a, b| a.miss.total_cmp(&b.miss));
        near
    }

    /// Against a look at nothing known, likeliest first. With `surfaces` given, the things are hidden
    /// by those and by each other.
    fn odds<'a>(
        &self,
        things: impl Iterator<Item = &'a Target>,
        surfaces: Option<&[Seen]>,
    ) -> Vec<(&'a Target, f64)> {
        let (near, eyes) = (self.nearest(things), &self.ray.origin);
        let opaque = surfaces
            .into_iter()
            .flat_map(|surfaces| near.iter().take(DETAILED).chain(surfaces.iter().take(DETAILED)));

        let odds = |(rank, seen): (usize, &Seen<'a>)| {
            let density = if rank < DETAILED {
                // A bowl does not hide what is in it, nor a room what the eyes see inside it.
                let occluders = opaque.clone().filter(|other| {
                    other.toward.angle(&seen.toward).to_degrees() < other.radius + seen.radius
                        && other.thing.name != seen.thing.name
                        && !other.thing.contains(&seen.thing.centre())
                        && !other.thing.contains(eyes)
                });
                self.density_over(
                    seen,
                    &occluders.map(|occluder| occluder.thing).collect::<Vec<_>>(),
                )
            } else {
                self.density(&seen.thing.centre(), 2.0 * seen.thing.shape.reach())
            };
            (seen.thing, EMPTY_VIEW_PER_THING * (seen.radius / LARGE_DEG).max(1.0) * density)
        };
        let mut odds: Vec<_> =
            near.iter().enumerate().map(odds).filter(|(_, odds)| *odds > 1e-4).collect();
        odds.sort_by(|a, b| b.1.total_cmp(&a.1));
        odds
    }

    /// The likelihood of this ray, per square degree, if the eyes rest on any visible part of a thing.
    fn density_over(&self, Seen { thing, toward, .. }: &Seen, occluders: &[&Target]) -> f64 {
        let sigma = toward.norm() * self.ray.sigmas_deg.min().to_radians();
        let (size, fewest) = (thing.shape.size(), if occluders.is_empty() { 1 } else { 3 });
        let counts =
            size.map(|side| ((side / sigma).ceil() as usize).clamp(fewest, MAX_CELLS_AN_AXIS));
        let cell = size.component_div(&counts.cast()).max();
        let (mut sum, mut weights, mut cells) = (0.0, 0.0, 0.0);
        for point in thing.shape.cells(counts).map(|point| thing.pose * point) {
            let hidden = occluders.iter().any(|occluder| occluder.hides(&point, &self.ray.origin));
            let weight = if hidden { HIDDEN_WEIGHT } else { 1.0 };
            sum += weight * self.density(&point, cell);
            (weights, cells) = (weights + weight, cells + 1.0);
        }
        sum / f64::max(weights, ENOUGH_SHOWS * cells)
    }

    /// The same for eyes that rest in a cell, `width` metres wide, around a point.
    fn density(&self, point: &Point3<f64>, width: f64) -> f64 {
        let toward = point - self.ray.origin;
        let distance = toward.norm();
        // A stereographic map, which keeps angles true near the ray.
        let scale = 2f64.to_degrees() / (distance + toward.dot(&self.ray.direction)).max(1e-9);
        let miss = Vector2::from(self.axes.map(|axis| toward.dot(&axis) * scale));
        let width = (width / distance).to_degrees();
        // Cells that are wider than sigma are blurred more, or the likelihood would dip between them.
        let variances = self.ray.sigmas_deg.map(|sigma| {
            sigma.powi(2) + (width / 4.0).powi(2) + ((width - sigma).max(0.0) / 2.0).powi(2)
        });
        (-0.5 * miss.component_mul(&miss).component_div(&variances).sum()).exp()
            / (std::f64::consts::TAU * variances.product().sqrt())
    }
}
