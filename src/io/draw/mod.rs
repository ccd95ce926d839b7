//! Draws faces, rays, states and targets on a frame.

mod label;
mod layout;
mod pen;

use anyhow::Result;
use opencv::core::{Rect, Scalar};

use crate::attention::{Eyes, FaceDecision, Target, Targets};
use crate::camera::{Camera, Frame};
use crate::geometry::Shape;
use label::{Label, Line, short};
use pen::Pen;

const IDLE: Scalar = Scalar::new(255.0, 210.0, 90.0, 0.0);
const AT_ROBOT: Scalar = Scalar::new(90.0, 240.0, 90.0, 0.0);
const AT_OBJECT: Scalar = Scalar::new(40.0, 190.0, 255.0, 0.0);
const NEUTRAL: Scalar = Scalar::new(220.0, 220.0, 220.0, 0.0);
/// Metres of each ray that are drawn.
const RAY_LENGTH: f64 = 0.2;
/// A face's label lists so many of the things that it may look at, from this probability on.
const LISTED: usize = 2;
const LEAST_PROBABILITY: f64 = 0.1;

pub fn annotated(
    frame: &Frame,
    camera: &Camera,
    faces: &[FaceDecision],
    targets: &Targets,
) -> Result<Frame> {
    let [width, height] = frame.size();
    let scale = (f64::from(width.max(height)) / 1800.0).max(0.42);
    let mut pen = Pen { image: frame.to_bgr()?, camera, thickness: (2.4 * scale).round() as i32 };
    let visible = |area: Option<Rect>| area.map(|area| area & frame.area()).filter(|a| !a.empty());
    let mut labels = Vec::new();
    for target in targets.surfaces().chain(targets.objects()) {
        let is_important = faces.iter().any(|face| face.target.as_ref() == Some(&target.name));
        let colour = if is_important { AT_OBJECT } else { NEUTRAL };
        if let Some(subject) = visible(draw_target(&mut pen, target, colour, is_important)?) {
            let lines = vec![Line::new(short(&target.name), colour)];
            labels.push(Label { lines, subject, is_important: is_important || target.is_surface });
        }
    }
    let mut face_labels = Vec::new();
    for face in faces {
        draw_gaze(&mut pen, face)?;
        if let Some(subject) = visible(draw_face(&mut pen, face)?) {
            face_labels.push(Label { lines: describe(face), subject, is_important: true });
        }
    }
    // The order of the faces may change from frame to frame, and their labels should not jump.
    face_labels.sort_by_key(|label| label.subject.x);
    let boxes = face_labels.iter().map(|label| label.subject).collect();
    // Objects before the surfaces, whose labels have more room.
    face_labels.extend(labels.into_iter().rev());
    label::draw_all(&mut pen.image, &face_labels, boxes, scale)?;
    Frame::from_bgr(pen.image)
}

/// Returns what its label should stand beside.
fn draw_target(pen: &mut Pen, target: &Target, colour: Scalar, bold: bool) -> Result<Option<Rect>> {
    let thickness = pen.thickness * if bold { 2 } else { 1 };
    match target.shape {
        Shape::Sphere { radius } => pen.ring(&target.centre(), radius, colour, thickness),
        Shape::Box { .. } => {
            let edges: Vec<_> =
                target.shape.edges().map(|edge| edge.map(|corner| target.pose * corner)).collect();
            // A table fills much of the image, and the box around it is far from its outline.
            let corner = if target.is_surface { pen.highest(edges.as_flattened())? } else { None };
            Ok(corner.or(pen.lines(edges, colour, thickness)?))
        }
    }
}

/// Its box, or the point between its eyes if recorded lines have no box.
fn draw_face(pen: &mut Pen, face: &FaceDecision) -> Result<Option<Rect>> {
    let Some(bounds) = face.measured.bounds else {
        return pen.dot(&face.measured.origin, colour_of(face));
    };
    let [x, y, width, height] = bounds.map(|value| value.min(20_000) as i32);
    let area = Rect::new(x, y, width, height);
    pen.rectangle(area, colour_of(face), pen.thickness * if face.engaged { 3 } else { 1 })?;
    Ok(Some(area))
}

fn draw_gaze(pen: &mut Pen, face: &FaceDecision) -> Result<()> {
    let Some(ray) = face.ray else { return Ok(()) };
    let (colour, thickness) = (colour_of(face), pen.thickness);
    let length = RAY_LENGTH.min(face.measured.distance() / 3.0);
    let tip = ray.origin + ray.direction * length;
    pen.lines([[ray.origin, tip]], colour, thickness + 1)?;
    pen.ring(&tip, length * ray.sigma_deg().to_radians(), colour, thickness)?;
    if let Some(point) = &face.gaze_point {
        let outline = point.ellipse().zip(point.ellipse().skip(1));
        pen.lines(outline.map(Into::into), colour, thickness)?;
        pen.lines([[tip, point.position]], colour, 1)?;
        pen.dot(&point.position, colour)?;
    }
    Ok(())
}

fn colour_of(face: &FaceDecision) -> Scalar {
    match face {
        _ if face.is_picture() => NEUTRAL,
        FaceDecision { looking_at_robot: true, .. } => AT_ROBOT,
        FaceDecision { target: Some(_), .. } => AT_OBJECT,
        FaceDecision { ray: Some(_), .. } => IDLE,
        _ => NEUTRAL,
    }
}

fn describe(face: &FaceDecision) -> Vec<Line> {
    let title = format!("{}  {:.1} m", short(&face.measured.id), face.measured.distance());
    let mut lines = vec![Line::new(title, colour_of(face))];
    if face.is_picture() {
        lines.push(Line::new("picture", NEUTRAL));
        return lines;
    }
    lines.extend(face.engaged.then(|| Line::new("engaged", AT_ROBOT)));
    if face.eyes != Eyes::Open {
        lines.push(Line::new(format!("eyes {}", face.eyes.name()), NEUTRAL));
    }
    if let Some(other) = &face.looking_at_face {
        lines.push(Line::new(format!("looks at {}", short(other)), IDLE));
    }
    let robot = ("robot", face.robot_probability, face.looking_at_robot.then_some(AT_ROBOT));
    let objects = face.target_probabilities.iter().take(LISTED).map(|(name, probability)| {
        (name.as_str(), *probability, (face.target.as_ref() == Some(name)).then_some(AT_OBJECT))
    });
    let mut things: Vec<_> = objects.chain([robot]).collect();
    things.retain(|(_, probability, _)| *probability >= LEAST_PROBABILITY);
    things.sort_by(|a, b| b.1.total_cmp(&a.1));
    lines.extend(things.into_iter().take(LISTED).map(|(name, probability, colour)| Line {
        text: format!("{} {:.0}%", short(name), 100.0 * probability),
        colour: colour.unwrap_or(NEUTRAL),
        bar: Some(probability),
    }));
    lines
}
