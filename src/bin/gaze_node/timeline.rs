//! The time on which dwells run: the images' stamps, or the node's clock while those stand still.

use r2r::builtin_interfaces::msg::Time;

use crate::stamp::seconds;

#[derive(Default)]
pub struct Timeline {
    /// The last image's stamp, and the node's clock at its arrival.
    last: Option<(f64, f64)>,
    offset: f64,
}

impl Timeline {
    pub fn time_of(&mut self, stamp: &Time, clock: f64) -> f64 {
        let stamp = seconds(stamp.sec, stamp.nanosec);
        if let Some((_, last_clock)) =
            self.last.replace((stamp, clock)).filter(|last| last.0 == stamp)
        {
            self.offset += clock - last_clock;
        }
        stamp + self.offset
    }
}
