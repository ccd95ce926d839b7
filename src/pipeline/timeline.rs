//! The time on which dwells run: the images' stamps, or a clock while those stand still.

use std::time::Instant;

/// A stamp that repeats more often than this is stuck. Up to here, a driver has sent a frame again.
const MAX_DUPLICATES: u32 = 2;

/// A stamp that is at most this many seconds back counts as a repeat, and not as a new recording.
const MAX_DISORDER: f64 = 0.2;

#[derive(Default)]
pub struct Timeline {
    last: Option<LastImage>,
    /// From stamps to times. It grows only if stuck stamps have fallen behind.
    offset: f64,
    repeats: u32,
}

struct LastImage {
    stamp: f64,
    time: f64,
    clock: f64,
    instant: Instant,
}

impl Timeline {
    /// The time of an image that arrived at `clock`, and a warning if its stamp is odd.
    pub fn time_of(&mut self, stamp: f64, clock: f64) -> (f64, Option<&'static str>) {
        let is_just_behind =
            |last: &f64| stamp != 0.0 && (0.0..=MAX_DISORDER).contains(&(last - stamp));
        let stamp =
            self.last.as_ref().map(|last| last.stamp).filter(is_just_behind).unwrap_or(stamp);
        let is_repeat = self.last.as_ref().is_some_and(|last| last.stamp == stamp);
        self.repeats = if is_repeat { self.repeats.saturating_add(1) } else { 0 };
        let (time, warning) = match &self.last {
            Some(last) if is_repeat && stamp != 0.0 && self.repeats <= MAX_DUPLICATES => {
                (last.time, None)
            }
            Some(last) if is_repeat => {
                // A simulated clock reads zero until somebody publishes /clock.
                let elapsed = if clock == 0.0 {
                    last.instant.elapsed().as_secs_f64()
                } else {
                    clock - last.clock
                };
                let warning = match stamp == 0.0 {
                    true => "the stamps are zero, so dwells run on the times of arrival",
                    false => "a stamp repeats, so dwells run on the times of arrival",
                };
                (last.time + elapsed.max(0.0), Some(warning))
            }
            Some(last) if stamp < last.stamp => {
                (stamp + self.offset, Some("the stamps have jumped back, so all looks end"))
            }
            Some(last) if stamp + self.offset < last.time => {
                self.offset = last.time - stamp;
                (last.time, None)
            }
            _ => (stamp + self.offset, None),
        };
        self.last = Some(LastImage { stamp, time, clock, instant: Instant::now() });
        (time, warning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of 30 images a second whose stamps change only every so many images.
    fn times(repeats: u32) -> Vec<f64> {
        let mut timeline = Timeline::default();
        let stamp = |image: u32| 50.0 + f64::from(image / repeats * repeats) / 30.0;
        (0..=300)
            .map(|image| timeline.time_of(stamp(image), 7.0 + f64::from(image) / 30.0).0)
            .collect()
    }

    #[test]
    fn repeated_stamps_neither_stop_time_nor_speed_it_up() {
        for repeats in [1, 2, 30, 1000] {
            let times = times(repeats);
            assert!(
                times.is_sorted() && (times[300] - 60.0).abs() < 0.1,
                "{repeats}: {}",
                times[300]
            );
        }
    }

    #[test]
    fn a_stamp_a_little_back_is_no_jump() {
        let mut timeline = Timeline::default();
        let times = [5.0, 4.999, 5.1, 2.0].map(|stamp| timeline.time_of(stamp, 9.0));
        assert_eq!(
            times.map(|(time, warning)| (time, warning.is_some())),
            [(5.0, false), (5.0, false), (5.1, false), (2.0, true)]
        );
    }

    #[test]
    fn zero_stamps_run_on_real_time_while_the_clock_reads_zero() {
        let mut timeline = Timeline::default();
        timeline.time_of(0.0, 0.0);
        std::thread::sleep(std::time::Duration::from_millis(5));
        assert!(timeline.time_of(0.0, 0.0).0 >= 0.005);
    }
}
