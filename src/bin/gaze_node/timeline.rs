//! The time on which dwells run: the images' stamps, or the node's clock while those stand still.

use r2r::builtin_interfaces::msg::Time;

#[derive(Default)]
pub struct Timeline {
    /// The last image's stamp, and the node's clock at its arrival.
    last: Option<(f64, f64)>,
    offset: f64,
}

impl Timeline {
    pub fn time_of(&mut self, stamp: &Time, clock: f64) -> f64 {
        let stamp = f64::from(stamp.sec) + f64::from(stamp.nanosec) * 1e-9;
        if let Some((_, last_clock)) =
            self.last.replace((stamp, clock)).filter(|last| last.0 == stamp)
        {
            self.offset += clock - last_clock;
        }
        stamp + self.offset
    }
}
