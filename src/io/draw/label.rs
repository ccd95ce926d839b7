//! A few lines of text on a dark panel.

use anyhow::Result;
use opencv::core::{Mat, Point, Rect, Scalar, Size};
use opencv::imgproc::{self, FILLED, FONT_HERSHEY_SIMPLEX, LINE_8, LINE_AA};
use opencv::prelude::*;

use super::layout::{Layout, middle};

/// The share of its brightness that the picture keeps behind a label.
const PANEL_BRIGHTNESS: f64 = 0.25;
const LONGEST_NAME: usize = 24;

pub struct Line {
    pub text: String,
    pub colour: Scalar,
    /// A probability, drawn as a bar under the text.
    pub bar: Option<f64>,
}

impl Line {
    pub fn new(text: impl Into<String>, colour: Scalar) -> Self {
        Self { text: text.into(), colour, bar: None }
    }
}

pub struct Label {
    pub lines: Vec<Line>,
    /// What it names.
    pub subject: Rect,
    /// Whether it is drawn even if there is no room beside its subject.
    pub is_important: bool,
}

/// A name as a label can hold it. OpenCV's font has only ASCII.
pub fn short(name: &str) -> String {
    let mut letters = name.chars().map(|c| if c.is_ascii_graphic() || c == ' ' { c } else { '?' });
    let start: String = letters.by_ref().take(LONGEST_NAME).collect();
    if letters.next().is_some() { start + "..." } else { start }
}

/// The earlier labels get the better places. `scale` is the font's.
pub fn draw_all(image: &mut Mat, labels: &[Label], faces: Vec<Rect>, scale: f64) -> Result<()> {
    let (mut layout, font) = (Layout::new(image.size()?, faces), Font { scale });
    let mut placed = Vec::new();
    for label in labels {
        let place = layout.place(font.size(&label.lines)?, label.subject, label.is_important);
        placed.extend(place.map(|place| (label, place)));
    }
    // All leaders first, so that none crosses a text.
    for (label, place) in &placed {
        let from = nearest_in(*place, middle(label.subject));
        let to = nearest_in(label.subject, from);
        imgproc::line(image, from, to, label.lines[0].colour, font.thickness(), LINE_AA, 0)?;
    }
    placed.into_iter().try_for_each(|(label, place)| font.draw(image, &label.lines, place))
}

fn nearest_in(area: Rect, point: Point) -> Point {
    Point::new(point.x.clamp(area.x, area.br().x), point.y.clamp(area.y, area.br().y))
}

struct Font {
    scale: f64,
}

impl Font {
    /// A length that is given for a scale of 1.
    fn pixels(&self, length: f64) -> i32 {
        (length * self.scale).round().max(1.0) as i32
    }

    fn thickness(&self) -> i32 {
        self.pixels(2.4)
    }

    fn padding(&self) -> i32 {
        self.pixels(9.0)
    }

    fn line_height(&self) -> i32 {
        self.pixels(40.0)
    }

    fn size(&self, lines: &[Line]) -> Result<Size> {
        let mut width = 0;
        for Line { text, .. } in lines {
            let (face, thickness) = (FONT_HERSHEY_SIMPLEX, self.thickness());
            width =
                width.max(imgproc::get_text_size(text, face, self.scale, thickness, &mut 0)?.width);
        }
        let height = self.line_height() * lines.len() as i32;
        Ok(Size::new(width + 2 * self.padding(), height + self.padding()))
    }

    fn draw(&self, image: &mut Mat, lines: &[Line], place: Rect) -> Result<()> {
        let mut panel = image.roi_mut(place)?;
        panel.try_clone()?.convert_to(&mut panel, -1, PANEL_BRIGHTNESS, 0.0)?;
        for (Line { text, colour, bar }, row) in lines.iter().zip(0..) {
            let corner = Point::new(self.padding(), self.line_height() * row + self.pixels(30.0));
            let (face, thickness) = (FONT_HERSHEY_SIMPLEX, self.thickness());
            imgproc::put_text(
                &mut panel, text, corner, face, self.scale, *colour, thickness, LINE_AA, false,
            )?;
            if let Some(share) = bar {
                let length = (share * f64::from(place.width - 2 * self.padding())) as i32;
                let bar =
                    Rect::new(corner.x, corner.y + self.pixels(9.0), length, self.pixels(4.0));
                imgproc::rectangle(&mut panel, bar, *colour, FILLED, LINE_8, 0)?;
            }
        }
        Ok(())
    }
}
