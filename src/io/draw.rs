//! Draws faces, rays, states and targets on a frame.

use anyhow::Result;
use nalgebra::{Point3, Vector3};
use opencv::core::{Mat, Point, Rect, Scalar};
use opencv::imgproc::{self, FONT_HERSHEY_SIMPLEX, LINE_AA};

use crate::attention::{Eyes, FaceDecision, Targets};
use crate::camera::{Camera, Frame};

const IDLE: Scalar = Scalar::new(255.0, 210.0, 90.0, 0.0);
const AT_ROBOT: Scalar = Scalar::new(90.0, 240.0, 90.0, 0.0);
const AT_OBJECT: Scalar = Scalar::new(40.0, 190.0, 255.0, 0.0);
const UNKNOWN: Scalar = Scalar::new(190.0, 190.0, 190.0, 0.0);
/// Metres of each ray that are drawn.
const RAY_LENGTH: f64 = 0.2;

pub fn annotated(
    frame: &Frame,
    camera: &Camera,
    faces: &[FaceDecision],
    targets: &Targets,
) -> Result<Frame> {
    let mut pen = Pen {
        image: frame.to_bgr()?,
        camera,
        scale: (f64::from(frame.size()[0]) / 1100.0).max(0.4),
    };
    for surface in targets.surfaces() {
        for edge in surface.shape.edges() {
            pen.path(edge.map(|corner| surface.pose * corner), UNKNOWN)?;
        }
    }
    for target in targets.objects() {
        let looked_at = faces.iter().any(|face| face.target.as_ref() == Some(&target.name));
        let colour = if looked_at { AT_OBJECT } else { UNKNOWN };
        if let Some((centre, radius)) = pen.ring(&target.centre(), target.shape.reach(), colour)? {
            pen.text(&target.name, centre - Point::new(radius, radius + 6), colour)?;
        }
    }
    for face in faces {
        pen.face(face)?;
    }
    Frame::from_bgr(pen.image)
}

struct Pen<'a> {
    image: Mat,
    camera: &'a Camera,
    scale: f64,
}

impl Pen<'_> {
    fn face(&mut self, face: &FaceDecision) -> Result<()> {
        let (state, colour) = match (&face.target, face.ray) {
            _ if face.eyes == Eyes::Closed => ("eyes closed", UNKNOWN),
            _ if face.looking_at_robot => ("robot", AT_ROBOT),
            (Some(target), _) => (target.as_str(), AT_OBJECT),
            (None, Some(_)) if face.eyes == Eyes::Lowered => ("eyes lowered", IDLE),
            (None, Some(_)) => ("", IDLE),
            (None, None) => ("eyes hidden", UNKNOWN),
        };
        let thickness = self.thickness();
        if let Some([x, y, width, height]) =
            face.measured.bounds.map(|bounds| bounds.map(|value| value as i32))
        {
            imgproc::rectangle(
                &mut self.image,
                Rect::new(x, y, width, height),
                colour,
                thickness,
                LINE_AA,
                0,
            )?;
            let corner = Point::new(x, (y - 8).max((25.0 * self.scale) as i32));
            self.text(
                &format!("{} {:.1} m {state}", face.measured.id, face.measured.distance()),
                corner,
                colour,
            )?;
        }
        if let Some(point) = &face.gaze_point {
            self.path(point.ellipse(), colour)?;
            self.ring(&point.position, 0.005, colour)?;
        }
        let Some(ray) = face.ray else { return Ok(()) };
        let length = RAY_LENGTH.min(face.measured.distance() / 3.0);
        let tip = face.measured.origin + ray.direction * length;
        let ring = self.ring(&tip, length * ray.sigma_deg().to_radians(), colour)?;
        if let Some((start, (end, _))) = self.pixel(&face.measured.origin)?.zip(ring) {
            imgproc::line(&mut self.image, start, end, colour, thickness + 1, LINE_AA, 0)?;
        }
        Ok(())
    }

    /// Straight lines through these points. They are drawn in short pieces, because the lens bends
    /// them and a part may lie behind the camera.
    fn path(
        &mut self,
        points: impl IntoIterator<Item = Point3<f64>>,
        colour: Scalar,
    ) -> Result<()> {
        const PIECE: f64 = 0.05;
        let (points, thickness) = (Vec::from_iter(points), self.thickness());
        for ends in points.windows(2) {
            let pieces = ((ends[1] - ends[0]).norm() / PIECE).ceil().clamp(1.0, 100.0);
            let along = |piece: u32| self.pixel(&ends[0].lerp(&ends[1], f64::from(piece) / pieces));
            let pixels = (0..=pieces as u32).map(along).collect::<Result<Vec<_>>>()?;
            for (from, to) in pixels.windows(2).filter_map(|pair| pair[0].zip(pair[1])) {
                imgproc::line(&mut self.image, from, to, colour, thickness, LINE_AA, 0)?;
            }
        }
        Ok(())
    }

    /// Draws a sphere's outline, and returns its centre and radius in pixels.
    fn ring(
        &mut self,
        centre: &Point3<f64>,
        radius: f64,
        colour: Scalar,
    ) -> Result<Option<(Point, i32)>> {
        let Some((middle, edge)) =
            self.pixel(centre)?.zip(self.pixel(&(centre + Vector3::x() * radius))?)
        else {
            return Ok(None);
        };
        let (radius, thickness) = ((edge - middle).norm().max(2.0) as i32, self.thickness());
        imgproc::circle(&mut self.image, middle, radius, colour, thickness, LINE_AA, 0)?;
        Ok(Some((middle, radius)))
    }

    /// `None` behind the camera or far outside the image.
    fn pixel(&self, point: &Point3<f64>) -> Result<Option<Point>> {
        let pixel = self.camera.project(&[point.coords])?[0];
        Ok((point.z > 0.01 && pixel.coords.norm() < 30_000.0)
            .then(|| Point::new(pixel.x.round() as i32, pixel.y.round() as i32)))
    }

    fn text(&mut self, text: &str, corner: Point, colour: Scalar) -> Result<()> {
        for (colour, thickness) in
            [(Scalar::all(0.0), self.thickness() + 2), (colour, self.thickness())]
        {
            imgproc::put_text(
                &mut self.image,
                text,
                corner,
                FONT_HERSHEY_SIMPLEX,
                0.8 * self.scale,
                colour,
                thickness,
                LINE_AA,
                false,
            )?;
        }
        Ok(())
    }

    fn thickness(&self) -> i32 {
        (1.5 * self.scale).round() as i32
    }
}
