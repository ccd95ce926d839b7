//! The squares of an image that the detector looks at.

use nalgebra::Point2;

/// The full-range model finds faces down to this share of its window's side.
const SMALLEST_SHARE: f64 = 1.0 / 18.0;
/// Windows may be this much larger than [`SMALLEST_SHARE`] asks, if that needs fewer of them.
const SLACK: f64 = 1.15;

/// A square of the image, in pixels. It may reach past the edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub left: i32,
    pub top: i32,
    pub side: i32,
    /// Whether it is meant for faces of at least a sixth of its side.
    pub is_close_up: bool,
}

impl Window {
    /// A window on the whole image, then overlapping tiles down to faces of `smallest` pixels.
    pub fn covering(size: [u32; 2], smallest: f64) -> Vec<Self> {
        let [width, height] = size.map(f64::from);
        let whole = width.max(height);
        let finest = (smallest / SMALLEST_SHARE).clamp(whole / 9.0, whole);
        // Tile sizes are at most a factor of 3 apart. A size that is off by less than the slack adds no level.
        let levels = ((whole / finest / SLACK).ln() / 3f64.ln()).ceil().max(0.0);
        let tiles = |side: f64| -> Vec<_> {
            let row = |top| {
                starts(width, side).into_iter().map(move |left| Self {
                    left,
                    top,
                    side: side.ceil() as i32,
                    is_close_up: false,
                })
            };
            starts(height, side).into_iter().flat_map(row).collect()
        };
        let level = |level: i32| {
            let side = whole * (finest / whole).powf(f64::from(level) / levels.max(1.0));
            // The smallest tile size that still gives the fewest tiles.
            let sides = (0..=15).map(|step| side * (1.0 + (SLACK - 1.0) * f64::from(step) / 15.0));
            sides.map(tiles).min_by_key(Vec::len).unwrap_or_default()
        };
        (0..=levels as i32).flat_map(level).collect()
    }

    /// The same, but without the window on the whole image if two tiles overlap enough to hold any face.
    pub fn fewest_covering(size: [u32; 2], smallest: f64) -> Vec<Self> {
        let mut windows = Self::covering(size, smallest);
        if let [_, a, b] = windows[..] {
            let overlap = a.side - (b.left - a.left).max(b.top - a.top);
            windows.drain(..usize::from(4 * overlap >= 3 * size[0].min(size[1]) as i32));
        }
        windows
    }

    /// A close-up of one face.
    pub fn around(centre: &Point2<f64>, side: f64) -> Self {
        let [left, top] = [centre.x, centre.y].map(|middle| (middle - side / 2.0) as i32);
        Self { left, top, side: side as i32, is_close_up: true }
    }

    pub fn contains(&self, place: &Point2<f64>) -> bool {
        let offset = place - Point2::new(self.left, self.top).cast();
        offset.min() >= 0.0 && offset.max() < f64::from(self.side)
    }

    /// Around the same centre and twice as wide, for a face that fills the image.
    pub fn zoomed_out(&self) -> Self {
        Self {
            left: self.left - self.side / 2,
            top: self.top - self.side / 2,
            side: self.side * 2,
            is_close_up: true,
        }
    }
}

/// Tiles overlap by a sixth, which is the smallest face that the level above finds.
fn starts(length: f64, side: f64) -> Vec<i32> {
    let spare = length - side;
    if spare <= 0.5 {
        return vec![(spare / 2.0) as i32];
    }
    let steps = (spare / (side * 5.0 / 6.0)).ceil();
    (0..=steps as i32).map(|i| (spare * f64::from(i) / steps) as i32).collect()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_face_lies_whole_in_a_window_that_can_find_it() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let size = [random.random_range(320..2000), random.random_range(240..1200)];
            let side = random.random_range(24.0..200.0);
            let [x, y] =
                size.map(|length| random.random_range(1.0..f64::from(length) - side - 1.0));
            let found = Window::fewest_covering(size, 24.0).iter().any(|window| {
                let [left, top, width] = [window.left, window.top, window.side].map(f64::from);
                let holds =
                    |start: f64, face: f64| start <= face && face + side <= start + width + 1.0;
                holds(left, x) && holds(top, y) && side * 1.16 >= width * SMALLEST_SHARE
            });
            assert!(found, "{side} px at {x}, {y} in {size:?}");
        }
    }
}
