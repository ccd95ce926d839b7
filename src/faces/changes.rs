//! Where the picture has changed. A new face can hardly appear anywhere else, so the detector looks
//! at the rest less often.

use anyhow::Result;
use nalgebra::{Point2, Vector2, Vector3};
use opencv::core::{Mat, Size};
use opencv::imgproc;
use opencv::prelude::*;

use super::landmarks::face_width;
use crate::camera::{Camera, Frame};
use crate::geometry::View;

pub const THUMBNAIL: Size = Size::new(64, 48);
/// A pixel of the thumbnail has changed once it is this many levels, and this share of its own
/// level, from where it last came to rest. Less is noise, or the exposure's flicker.
const MIN_LEVELS: f32 = 4.0;
const MIN_SHARE: f32 = 0.06;
/// A person's outline, in face widths from the middle of the face: half the head's width, the top of
/// the head, half the body's width, and the shoulders' line.
const HEAD_RADIUS: f64 = 0.9;
const CROWN: f64 = -1.1;
const BODY_RADIUS: f64 = 1.6;
const SHOULDERS: f64 = 0.5;

/// The whole frame in grey, at the size [`THUMBNAIL`].
pub fn thumbnail(frame: &Frame) -> Result<Mat> {
    let small = frame.shrunk(frame.area(), THUMBNAIL)?;
    let mut grey = Mat::default();
    imgproc::cvt_color_def(&small, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    Ok(grey)
}

/// A place in the image, and when it last changed.
pub struct Change {
    pub place: Point2<f64>,
    pub time: f64,
}

/// For each pixel of the thumbnail, its level after its last change and the time of that change.
#[derive(Default)]
pub struct Changes(Vec<(f32, f64)>);

impl Changes {
    pub fn update(&mut self, thumbnail: &Mat, time: f64) -> Result<()> {
        let levels = thumbnail.data_bytes()?.iter().map(|level| f32::from(*level));
        if self.0.is_empty() {
            self.0 = levels.map(|level| (level, time)).collect();
            return Ok(());
        }
        for ((known, changed), level) in self.0.iter_mut().zip(levels) {
            // A change in the future is left from before the stamps jumped back.
            if (level - *known).abs() > MIN_LEVELS + MIN_SHARE * *known || *changed > time {
                (*known, *changed) = (level, time);
            }
        }
        Ok(())
    }

    /// The last change of every place, except on the people with these faces.
    pub fn apart_from<'a>(
        &self,
        faces: impl Iterator<Item = &'a View>,
        camera: &Camera,
    ) -> Result<Vec<Change>> {
        let people = faces.map(|face| Outline::of(face, camera)).collect::<Result<Vec<_>>>()?;
        let ([width, height], columns) = (camera.size().map(f64::from), THUMBNAIL.width as usize);
        let place = |index: usize| {
            Point2::new(
                ((index % columns) as f64 + 0.5) * width / f64::from(THUMBNAIL.width),
                ((index / columns) as f64 + 0.5) * height / f64::from(THUMBNAIL.height),
            )
        };
        let changes = self
            .0
            .iter()
            .enumerate()
            .map(|(index, &(_, time))| Change { place: place(index), time });
        Ok(changes
            .filter(|change| !people.iter().any(|person| person.holds(&change.place)))
            .collect())
    }
}

/// Roughly what a person's head and body cover in the image.
struct Outline {
    face: Point2<f64>,
    /// Toward the chin, and scaled so that one face width projects to 1.
    down: Vector2<f64>,
}

impl Outline {
    fn of(face: &View, camera: &Camera) -> Result<Self> {
        let down = (face.camera_from_view * Vector3::y()).xy().normalize();
        let width = face_width(face) * camera.focal();
        Ok(Self { face: camera.project(&[face.axis()])?[0], down: down / width })
    }

    fn holds(&self, place: &Point2<f64>) -> bool {
        let offset = place - self.face;
        let (below, aside) = (offset.dot(&self.down), offset.perp(&self.down).abs());
        (below > CROWN && aside < HEAD_RADIUS) || (below > SHOULDERS && aside < BODY_RADIUS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_unless_it_is_faint_old_or_on_a_known_person() {
        let camera = Camera::with_field_of_view([640, 480], 70.0);
        let (mut changes, mut levels) = (Changes::default(), [100u8; 64 * 48]);
        let mut show = |changed: &[(usize, usize, u8)], time| {
            changed.iter().for_each(|(x, y, level)| levels[y * 64 + x] = *level);
            changes.update(&Mat::from_slice(&levels).unwrap().clone_pointee(), time).unwrap();
        };
        show(&[], 0.0);
        show(&[(1, 1, 200)], 1.0);
        // Faint, on the face, on the chest, and beside the head.
        show(&[(2, 2, 105), (32, 24, 200), (36, 44, 200), (40, 20, 200)], 2.0);
        // A face of 60 pixels in the middle.
        let face =
            View::toward(&Vector3::z(), &Vector3::x(), camera.focal() * 128.0 / 60.0, [1; 2]);
        let changes = changes.apart_from([&face].into_iter(), &camera).unwrap();
        let recent = changes.iter().filter(|change| change.time > 1.5).map(|change| change.place);
        assert_eq!(Vec::from_iter(recent), [Point2::new(405.0, 205.0)]);
    }
}
