//! The scene for RViz: rays, their cones, and what there is to look at, coloured by probability.

use std::collections::HashMap;
use std::f64::consts::TAU;

use nalgebra::{Isometry3, Point3, Vector3};
use prap_gaze::attention::{GazePoint, Target};
use prap_gaze::geometry::{RADIUS_90, Shape, UncertainRay};
use r2r::std_msgs::msg::ColorRGBA;
use r2r::visualization_msgs::msg::{Marker, MarkerArray};

use super::CameraResults;
use super::messages::OutputFrame;
use crate::ros::geometry::vector_message;

const CONE_SIDES: u32 = 24;
/// Metres of a ray that meets nothing.
const RAY_LENGTH: f64 = 1.0;
/// RViz refuses a marker without extent.
const THINNEST: f64 = 0.005;

/// Replaces everything that was drawn before. The things are drawn as one camera places them.
pub fn scene(cameras: &[CameraResults]) -> MarkerArray {
    let main = cameras.iter().find(|camera| camera.latest.is_live).unwrap_or(&cameras[0]);
    let (mut drawing, scene) =
        (Drawing { frame: main.output, markers: Vec::new() }, &main.latest.scene);
    // RViz clears all namespaces only if the marker names none.
    drawing.add("", 0, 0.0).action = Marker::DELETEALL as i32;
    let faces = || cameras.iter().flat_map(|camera| &camera.latest.decision.faces);
    let mut chances = HashMap::<&str, f64>::new();
    for (name, probability) in faces().flat_map(|face| &face.target_probabilities) {
        let chance = chances.entry(name).or_default();
        *chance = chance.max(*probability);
    }
    for surface in scene.targets.surfaces() {
        drawing.thing("surfaces", surface, 0.0);
    }
    for target in scene.targets.objects() {
        drawing.thing("targets", target, chances.get(target.name.as_str()).copied().unwrap_or(0.0));
    }
    for part in &scene.robot {
        let lookers = faces().filter(|face| face.robot_part.as_ref() == Some(&part.name));
        drawing.thing(
            "robot",
            part,
            lookers.map(|face| face.robot_probability).fold(0.0, f64::max),
        );
    }
    for CameraResults { latest, output } in cameras {
        drawing.frame = output;
        for face in &latest.decision.faces {
            let measured = &face.measured;
            drawing.label(&measured.id, measured.origin, 0.15);
            if let Some(ray) = face.ray {
                let held =
                    face.target.as_ref().and_then(|name| latest.scene.targets.named(name).ok());
                let on_surface = face
                    .gaze_point
                    .as_ref()
                    .map_or(RAY_LENGTH, |point| (point.position - ray.origin).norm());
                let free = if face.looking_at_robot { measured.distance() } else { on_surface };
                let length = held.map_or(free, |target| (target.centre() - measured.origin).norm());
                drawing.gaze(&ray, length, 1.0 - face.nothing_probability);
            }
            face.gaze_point.iter().for_each(|point| drawing.gaze_point(point));
        }
    }
    MarkerArray { markers: drawing.markers }
}

struct Drawing<'a> {
    frame: &'a OutputFrame,
    markers: Vec<Marker>,
}

impl Drawing<'_> {
    /// From grey at a probability of 0 to green at 1.
    fn add(&mut self, group: &str, kind: i32, probability: f64) -> &mut Marker {
        let (id, p) = (self.markers.len(), probability as f32);
        let mut marker = Marker {
            header: self.frame.header.clone(),
            ns: group.into(),
            id: id as i32,
            type_: kind,
            scale: vector_message(Vector3::repeat(1.0)),
            color: ColorRGBA { r: 0.6 - 0.5 * p, g: 0.6 + 0.35 * p, b: 0.6 - 0.4 * p, a: 0.9 },
            ..Default::default()
        };
        marker.pose.orientation.w = 1.0;
        self.markers.push(marker);
        &mut self.markers[id]
    }

    fn thing(&mut self, group: &str, thing: &Target, probability: f64) {
        let kind = if matches!(thing.shape, Shape::Box { .. }) {
            Marker::CUBE as i32
        } else {
            Marker::SPHERE as i32
        };
        let pose = self.frame.pose(&thing.pose);
        let marker = self.add(group, kind, probability);
        marker.pose = pose;
        marker.scale = vector_message(thing.shape.size().map(|side| side.max(THINNEST)));
        self.label(&thing.name, thing.centre(), thing.shape.reach() + 0.03);
    }

    /// `lift` metres toward the top of the image.
    fn label(&mut self, text: &str, at: Point3<f64>, lift: f64) {
        let pose = self.frame.pose(&Isometry3::from(at - Vector3::y() * lift));
        let marker = self.add("names", Marker::TEXT_VIEW_FACING as i32, 0.0);
        (marker.pose, marker.text) = (pose, text.into());
        marker.scale = vector_message(Vector3::z() * 0.04);
    }

    /// The point, and the ellipse that holds the true one nine times in ten.
    fn gaze_point(&mut self, point: &GazePoint) {
        let frame = self.frame;
        let dot = self.add("gaze_points", Marker::SPHERE as i32, 1.0);
        (dot.pose.position, dot.scale) =
            (frame.point(&point.position), vector_message(Vector3::repeat(0.02)));
        let ellipse = self.add("gaze_points", Marker::LINE_STRIP as i32, 1.0);
        ellipse.points = point.ellipse().map(|corner| frame.point(&corner)).collect();
        ellipse.scale = vector_message(Vector3::x() * THINNEST);
    }

    /// The ray, and the cone that holds the true direction nine times in ten.
    fn gaze(&mut self, aim: &UncertainRay, length: f64, probability: f64) {
        let (frame, tip) = (self.frame, aim.origin + aim.direction * length);
        let ray = self.add("rays", Marker::ARROW as i32, probability);
        ray.points = vec![frame.point(&aim.origin), frame.point(&tip)];
        ray.scale = vector_message(Vector3::new(0.006, 0.018, 0.03));

        let radii =
            aim.sigmas_deg.map(|sigma| length * (RADIUS_90 * sigma).min(80.0).to_radians().tan());
        let [up, across] = aim.axes();
        let rim = |side: u32| {
            let (sin, cos) = (TAU * f64::from(side) / f64::from(CONE_SIDES)).sin_cos();
            tip + up * radii.x * sin + across * radii.y * cos
        };
        let corners = (0..CONE_SIDES).flat_map(|side| [aim.origin, rim(side), rim(side + 1)]);
        let cone = self.add("cones", Marker::TRIANGLE_LIST as i32, probability);
        cone.points = corners.map(|corner| frame.point(&corner)).collect();
        cone.color.a = 0.2;
    }
}
