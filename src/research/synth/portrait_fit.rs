//! Fits the head to a portrait of somebody who looks into the lens. The portrait becomes its skin,
//! and its irises say where that person's eyeballs are.

use anyhow::{Context, Result, ensure};
use nalgebra::{DMatrix, DVector, Point3};
use serde::{Deserialize, Serialize};

use super::eyeball::Eyeball;
use super::head::Texture;
use super::iris_fit::EyePicture;
use super::lids::Lids;
use super::photograph::{Photograph, Pose};
use super::{Dice, Head, HeadModel, SIDES, Vec2, Vec3, bell};
use crate::geometry::face_mesh::{EYE_CORNERS, fit_similarity};

/// The side of the mean head's picture, in pixels of a millimetre.
pub(super) const MEAN_HEAD_SIDE: u32 = 384;
const MAX_TURN_DEG: f32 = 20.0;
/// Landmarks below this height move with the mouth.
const LOWEST_RIGID: f32 = -12.0;
const MAX_BRIDGE_CONTRAST: f32 = 0.15;
const SELLION: usize = 168;
/// Widths of the warps that remove what the identity shapes leave, for the face and the lids.
const FACE_WARP: f32 = 14.0;
const LID_WARP: f32 = 4.5;

#[derive(Clone, Serialize, Deserialize)]
pub struct EyeOutline {
    pub upper: [Vec2; 9],
    pub lower: [Vec2; 9],
    pub iris: Vec2,
}

/// What the face models find in a portrait, in pixels.
#[derive(Clone, Serialize, Deserialize)]
pub struct Measurement {
    pub(super) landmarks: Vec<Vec3>,
    pub eyes: [EyeOutline; 2],
}

impl Measurement {
    /// Makes it small to store. The landmarks are rounded, or dropped if no head is to be fitted.
    pub fn shorten(&mut self, for_fitting: bool) {
        self.landmarks.retain_mut(|point| {
            *point = point.map(|pixels| (pixels * 10.0).round() / 10.0);
            for_fitting
        });
    }

    /// The part of the picture around the face, and this measurement in that part's pixels.
    pub fn cropped(mut self, picture: &Texture) -> (Texture, Self) {
        let points = self.landmarks.iter().map(|point| point.xy());
        let (low, high) = points
            .fold((Vec2::repeat(f32::MAX), Vec2::repeat(f32::MIN)), |(low, high), point| {
                (low.inf(&point), high.sup(&point))
            });
        let spare = (high - low) * 0.15;
        let (corner, size) = ((low - spare).map(f32::floor), high - low + spare * 2.0);
        self.landmarks.iter_mut().for_each(|point| *point -= corner.push(0.0));
        for EyeOutline { upper, lower, iris } in &mut self.eyes {
            upper.iter_mut().chain(lower).chain([iris]).for_each(|point| *point -= corner);
        }
        (
            picture.part(
                [corner.x as isize, corner.y as isize],
                [size.x, size.y].map(|side| side as usize + 2),
            ),
            self,
        )
    }
}

pub struct PortraitFit {
    pub head: Head,

    /// The portrait's landmarks, in the head's frame at the mean head's size.
    landmarks: Vec<Vec3>,
}

/// A landmark that is used in the fit: where it is on the neutral head, and the vertex there.
struct Anchor {
    landmark: usize,
    neutral: Vec3,
    vertex: usize,
}

pub struct PortraitFitter<'a> {
    model: &'a HeadModel,
    anchors: Vec<Anchor>,
}

impl<'a> PortraitFitter<'a> {
    /// Matches landmarks to vertices, by where they are on a picture of the mean head.
    pub fn new(model: &'a HeadModel, mean_head: &Measurement) -> Self {
        let head = Head::average(model);
        let middle = (MEAN_HEAD_SIDE as f32 - 1.0) / 2.0;
        let mut points: Vec<_> = mean_head
            .landmarks
            .iter()
            .map(|p| Vec3::new(p.x - middle, middle - p.y, -p.z))
            .collect();
        let depth =
            head.origin().z - EYE_CORNERS.iter().map(|&corner| points[corner].z / 4.0).sum::<f32>();
        points.iter_mut().for_each(|point| point.z += depth);

        let anchor = |(landmark, neutral): (usize, Vec3)| {
            let gap = |vertex: &usize| {
                (model.neutral[*vertex] - neutral).component_mul(&Vec3::new(1.0, 1.0, 0.2)).norm()
            };
            let skin = (0..model.neutral.len()).filter(|&vertex| !model.in_socket[vertex]);
            Some(Anchor {
                landmark,
                neutral,
                vertex: skin.min_by(|a, b| gap(a).total_cmp(&gap(b)))?,
            })
        };
        let anchors = points
            .into_iter()
            .enumerate()
            .filter(|(_, point)| point.y > LOWEST_RIGID)
            .filter_map(anchor);
        Self { model, anchors: anchors.collect() }
    }

    /// `dice` chooses the depths that a picture from the front does not tell.
    pub fn fit(
        &self,
        texture: Texture,
        measured: &Measurement,
        dice: &mut Dice,
    ) -> Result<PortraitFit> {
        let model = self.model;
        let Measurement { landmarks: seen, eyes: outlines } = measured;
        let pairs: Vec<_> =
            self.anchors.iter().map(|a| (a.neutral.cast(), seen[a.landmark].cast())).collect();
        let pose = Pose(fit_similarity(&pairs).cast());
        let to_camera = pose.0.isometry.rotation.inverse() * -Vec3::z();
        ensure!(
            to_camera.angle(&Vec3::z()).to_degrees() < MAX_TURN_DEG,
            "the head is turned too far"
        );
        let landmarks_in_head: Vec<_> =
            seen.iter().map(|p| pose.0.inverse_transform_point(&Point3::from(*p)).coords).collect();

        let mut vertices = model.person(&self.identity(&landmarks_in_head, dice)?);
        let moved = |a: &Anchor| a.neutral + vertices[a.vertex] - model.neutral[a.vertex];
        let pulls = self
            .anchors
            .iter()
            .map(|a| (moved(a), pose.lift(seen[a.landmark].xy(), moved(a).z)))
            .collect();
        warp(&mut vertices, pulls, FACE_WARP, 0.3)?;

        for (rim, outline) in model.rims.iter().zip(outlines) {
            let pulls = lid_pulls(&Lids::of(rim, &vertices), outline, &pose);
            warp(&mut vertices, pulls, LID_WARP, 0.02)?;
        }

        let lids = model.rims.each_ref().map(|rim| Lids::of(rim, &vertices));

        let bridge =
            bridge_contrast(&texture, &pose, (lids[0].centre().y + lids[1].centre().y) / 2.0);

        let eyeball = |side: usize| -> Result<Eyeball> {
            let lids = &lids[side];
            ensure!(lids.opening() > 4.3, "an eye is nearly shut");
            let picture =
                EyePicture { texture: &texture, texel_of: |point: &Vec3| pose.texel(point), lids };
            let guess = pose.lift(outlines[side].iris, Eyeball::limbus_z(lids));
            let (edge_centre, iris_radius) = picture.limbus(guess);
            // The two estimates are about equally noisy, so they are averaged.
            let centre = (guess + edge_centre) / 2.0;
            Ok(Eyeball {
                limbus: centre - Eyeball::travel(&to_camera),
                iris_radius,
                iris: picture.ring_colour(&centre, 2.5..4.8, 0.45).context("an iris is hidden")?,
                sclera: picture
                    .ring_colour(&centre, 6.5..10.0, 0.85)
                    .context("a sclera is hidden")?
                    * 1.08,
            })
        };
        let mut eyeballs = [eyeball(0)?, eyeball(1)?];
        let aside: f32 =
            (0..2).map(|side| (eyeballs[side].limbus.x - lids[side].centre().x) / 2.0).sum();
        ensure!(aside.abs() < 1.5, "the person does not look into the lens");
        let irises =
            eyeballs.each_ref().map(|eyeball| eyeball.limbus + Eyeball::travel(&to_camera));
        // Faces are nearly symmetric, so most of what is left is an error of the fit.
        eyeballs.iter_mut().for_each(|eyeball| eyeball.limbus.x -= 0.6 * aside);

        let texels = vertices
            .iter()
            .map(|v| pose.texel(&off_the_eye(v, &lids, 0.2 + 0.4 * pose.pixel_size())))
            .collect();
        let mut head = Head::new(model, vertices, texels, texture, eyeballs, to_camera);
        let glasses = bridge > MAX_BRIDGE_CONTRAST;
        head.photograph = Some(Photograph { pose, irises, glasses });
        Ok(PortraitFit { head, landmarks: landmarks_in_head })
    }

    /// Ridge regression toward a random person, on the landmarks' x and y.
    fn identity(&self, landmarks: &[Vec3], dice: &mut Dice) -> Result<Vec<f32>> {
        const RIDGE: f32 = 25.0;
        let (shapes, anchors) = (&self.model.identity, &self.anchors);
        let basis = DMatrix::from_fn(2 * anchors.len(), shapes.len(), |row, shape| {
            shapes[shape][anchors[row / 2].vertex][row % 2]
        });
        let wanted = DVector::from_fn(basis.nrows(), |row, _| {
            (landmarks[anchors[row / 2].landmark] - anchors[row / 2].neutral)[row % 2]
        });
        let prior = DVector::from_fn(shapes.len(), |_, _| dice.normal(1.0));
        let normal = basis.tr_mul(&basis) + DMatrix::identity(shapes.len(), shapes.len()) * RIDGE;
        let solver = normal.cholesky().context("the identity cannot be solved for")?;
        Ok(solver.solve(&(basis.tr_mul(&wanted) + prior * RIDGE)).as_slice().to_vec())
    }
}

/// Pairs of a point on the mesh's rim and where the portrait has it.
fn lid_pulls(mesh: &Lids, outline: &EyeOutline, pose: &Pose) -> Vec<(Vec3, Vec3)> {
    let lifted = |pixels: &[Vec2; 9], lid: fn(&Lids, f32) -> Vec3| {
        pixels.map(|pixel| {
            pose.lift(pixel, lid(mesh, mesh.along(pose.lift(pixel, mesh.centre().z).x)).z)
        })
    };
    let seen =
        Lids::through(&lifted(&outline.upper, Lids::upper), &lifted(&outline.lower, Lids::lower));
    let along = (0..=8).map(|step| step as f32 / 8.0);
    // The iris model outlines the lashes, a little outside the opening.
    let inset = |t: f32| Vec3::y() * 1.2 * t * (1.0 - t);
    along
        .flat_map(|t| {
            [(mesh.upper(t), seen.upper(t) - inset(t)), (mesh.lower(t), seen.lower(t) + inset(t))]
        })
        .collect()
}

/// Moves vertices in x and y by a sum of Gaussians that takes each pull's start toward its end.
fn warp(vertices: &mut [Vec3], pulls: Vec<(Vec3, Vec3)>, width: f32, slack: f32) -> Result<()> {
    let (count, falloff) = (pulls.len(), 1.0 / (64.0 * width * width));
    // A 32nd power, which is nearly a Gaussian and far quicker than the exponential function.
    let influence = |pull: usize, point: &Vec3| {
        let (x, y) = (pulls[pull].0.x - point.x, pulls[pull].0.y - point.y);
        (1.0 - (x * x + y * y) * falloff).max(0.5).powi(32)
    };
    let kernel = DMatrix::from_fn(count, count, |a, b| influence(a, &pulls[b].0))
        + DMatrix::identity(count, count) * slack;
    let wanted = DMatrix::from_fn(count, 2, |pull, axis| (pulls[pull].1 - pulls[pull].0)[axis]);
    let weights = kernel.cholesky().context("the warp cannot be solved for")?.solve(&wanted);
    let mut shifts = vec![Vec2::zeros(); vertices.len()];
    for pull in 0..count {
        let weight = Vec2::new(weights[(pull, 0)], weights[(pull, 1)]);
        for (shift, vertex) in shifts.iter_mut().zip(&*vertices) {
            *shift += weight * influence(pull, vertex);
        }
    }
    vertices.iter_mut().zip(shifts).for_each(|(vertex, shift)| *vertex += shift.push(0.0));
    Ok(())
}

/// How much the sharpest line across the bridge of the nose stands out from the skin around it.
fn bridge_contrast(texture: &Texture, pose: &Pose, eye_height: f32) -> f32 {
    const BRIDGE_Z: f32 = 110.0;
    let brightness = |x: i32, height: f32| {
        texture.at(pose.texel(&Vec3::new(x as f32, eye_height + height, BRIDGE_Z))).sum()
    };
    let contrast = |x: i32| {
        let line = |height: f32| {
            let around = (brightness(x, height - 2.0) + brightness(x, height + 2.0)) / 2.0;
            (brightness(x, height) - around).abs() / (around + 0.3)
        };
        (-12..=24).map(|step| line(step as f32 * 0.5)).fold(0.0, f32::max)
    };
    (-6..=6).map(contrast).sum::<f32>() / 13.0
}

/// Steps away from the opening, so that the portrait's own eye does not bleed onto the lids.
fn off_the_eye(vertex: &Vec3, lids: &[Lids; 2], step: f32) -> Vec3 {
    let lids = &lids[usize::from(vertex.x > 0.0)];
    let along = lids.along(vertex.x);
    if !(0.0..1.0).contains(&along) {
        return *vertex;
    }
    let above = vertex.y > (lids.upper(along).y + lids.lower(along).y) / 2.0;
    let clearance = lids.clearance(vertex);
    let shift = clearance.max(0.0) + step * bell(clearance.min(0.0), 1.5);
    vertex + Vec3::y() * SIDES[usize::from(above)] * shift
}

/// The table that head poses are fitted to: the mean of the rigid landmarks over these portraits,
/// in metres, in the ROS4HRI face frame.
pub fn mean_face(fits: &[PortraitFit]) -> Vec<(usize, [f64; 3])> {
    let mean = |landmark: usize| {
        fits.iter().map(|fit| fit.landmarks[landmark]).sum::<Vec3>() / fits.len() as f32
    };
    // The landmarks' depth is shallower than ICT's, so the size is set by the eyes instead.
    let [a, b, c, d] = EYE_CORNERS.map(mean);
    let metres = 0.063 / ((c + d - a - b) / 2.0).norm();
    let rigid = (0..fits[0].landmarks.len())
        .filter(|&landmark| mean(landmark).y > LOWEST_RIGID && mean(landmark).x.abs() < 60.0);
    let in_face_frame = |landmark| {
        let p = (mean(landmark) - mean(SELLION)) * metres;
        (landmark, [p.z, p.x, p.y].map(|value| (f64::from(value) * 1e5).round() / 1e5))
    };
    rigid.map(in_face_frame).collect()
}
