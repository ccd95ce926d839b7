//! What the ROS thread leaves for the worker. A newer message replaces an unread one.

use std::sync::{Condvar, Mutex, PoisonError};

use r2r::prap_gaze::msg::TargetArray;
use r2r::sensor_msgs::msg::{CompressedImage, Image};

use crate::calibration::Calibration;

pub enum Picture {
    Raw(Image),
    Compressed(CompressedImage),
}

pub struct Arrival {
    pub picture: Picture,
    pub calibration: Option<Calibration>,
    /// The node's clock when it arrived.
    pub clock: f64,
}

#[derive(Default)]
pub struct Mail {
    pub image: Option<Arrival>,
    /// With the node's clock when it arrived.
    pub targets: Option<(f64, TargetArray)>,
    pub stalled: bool,
    pub stop: bool,
}

#[derive(Default)]
pub struct Mailbox {
    mail: Mutex<Option<Mail>>,
    posted: Condvar,
}

impl Mailbox {
    pub fn post(&self, change: impl FnOnce(&mut Mail)) {
        change(self.mail.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default());
        self.posted.notify_one();
    }

    /// Waits for mail and takes all of it.
    pub fn take(&self) -> Mail {
        let mail = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.posted.wait_while(mail, |mail| mail.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default()
    }
}
