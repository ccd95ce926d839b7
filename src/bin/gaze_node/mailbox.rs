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
    /// The node's clock at the last post.
    pub clock: f64,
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
    pub fn post(&self, clock: f64, change: impl FnOnce(&mut Mail)) {
        let mut slot = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        let mail = slot.get_or_insert_default();
        mail.clock = clock;
        change(mail);
        self.posted.notify_one();
    }

    /// Waits for mail and takes all of it.
    pub fn take(&self) -> Mail {
        let mail = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.posted.wait_while(mail, |mail| mail.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default()
    }
}
