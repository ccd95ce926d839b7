//! The time on which dwells run: the images' stamps, or a clock while those stand still.

#[derive(Default)]
pub struct Timeline {
    /// The last image's stamp, and the clock at its arrival.
    last: Option<(f64, f64)>,
    offset: f64,
}

impl Timeline {
    /// An image's time, and what is odd about its stamp.
    pub fn time_of(&mut self, stamp: f64, clock: f64) -> (f64, Option<&'static str>) {
        let oddity = match self.last.replace((stamp, clock)) {
            Some((last, last_clock)) if last == stamp => {
                self.offset += (clock - last_clock).max(0.0);
                Some(match stamp == 0.0 {
                    true => "the stamps are zero, so dwells run on the times of arrival",
                    false => "a stamp repeats, so dwells run on the times of arrival",
                })
            }
            Some((last, _)) if stamp < last => {
                Some("the stamps have jumped back, so all looks end")
            }
            _ => None,
        };
        (stamp + self.offset, oddity)
    }
}
