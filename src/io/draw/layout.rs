//! Finds each label a place inside the picture, near what it names and clear of the other labels.

use opencv::core::{Point, Rect, Size};

/// Pixels between a label and its neighbours.
const GAP: i32 = 3;
/// Along each side of the picture, so many places are tried for a label that has none nearby.
const SEARCH_STEPS: i32 = 32;

pub struct Layout {
    picture: Size,
    /// A label covers a face only if it has no other place.
    faces: Vec<Rect>,
    taken: Vec<Rect>,
}

impl Layout {
    pub fn new(picture: Size, faces: Vec<Rect>) -> Self {
        Self { picture, faces, taken: Vec::new() }
    }

    /// A place beside `subject`, or if the label `may_stray`, the nearest one anywhere.
    pub fn place(&mut self, size: Size, subject: Rect, may_stray: bool) -> Option<Rect> {
        let room = self.picture - size;
        if room.width < 0 || room.height < 0 {
            return None;
        }
        let at = |(x, y): (i32, i32)| {
            Rect::from_point_size(Point::new(x.clamp(0, room.width), y.clamp(0, room.height)), size)
        };
        let Rect { x, y, width, height } = subject;
        let beside = [
            (x, y - size.height - GAP),
            (x, y + height + GAP),
            (x + width + GAP, y),
            (x - size.width - GAP, y),
        ];
        let mut places = Vec::from(beside.map(at));
        let is_free = |place: &&Rect| is_clear_of(&self.taken, place);
        let is_good = |place: &&Rect| is_free(place) && is_clear_of(&self.faces, place);
        if may_stray && !places.iter().any(|place| is_good(&place)) {
            let steps = |room: i32| (0..=SEARCH_STEPS).map(move |step| room * step / SEARCH_STEPS);
            places.extend(
                steps(room.width).flat_map(|x| steps(room.height).map(move |y| at((x, y)))),
            );
            places.sort_by_key(|place| (middle(*place) - middle(subject)).norm() as i64);
        }
        let over_a_face = || places.iter().find(is_free).filter(|_| may_stray);
        let place = *places.iter().find(is_good).or_else(over_a_face)?;
        self.taken.push(place);
        Some(place)
    }
}

pub fn middle(area: Rect) -> Point {
    Point::new(area.x + area.width / 2, area.y + area.height / 2)
}

fn is_clear_of(others: &[Rect], place: &Rect) -> bool {
    others.iter().all(|other| (*other & *place).empty())
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn labels_neither_overlap_nor_leave_the_picture() {
        let (mut random, picture) = (StdRng::seed_from_u64(5), Rect::new(0, 0, 640, 480));
        for _ in 0..50 {
            // A crowd, often at an edge.
            let (x, y) = (random.random_range(-60..600), random.random_range(-60..440));
            let mut near = |at: i32| at + random.random_range(0..60);
            let faces: Vec<_> = (0..8).map(|_| Rect::new(near(x), near(y), 50, 60)).collect();
            let (mut layout, mut placed) = (Layout::new(picture.size(), faces.clone()), Vec::new());
            for face in &faces {
                let place = layout.place(Size::new(130, 50), *face, true).unwrap();
                assert_eq!(place & picture, place);
                assert!(is_clear_of(&placed, &place) && is_clear_of(&faces, &place));
                placed.push(place);
            }
        }
    }

    #[test]
    fn a_face_that_fills_the_picture_still_gets_its_label() {
        let face = Rect::new(0, 0, 200, 200);
        let mut layout = Layout::new(face.size(), vec![face]);
        assert!(layout.place(Size::new(90, 30), face, true).is_some());
        assert!(layout.place(Size::new(201, 30), face, true).is_none());
    }
}
