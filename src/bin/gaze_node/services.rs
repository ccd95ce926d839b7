//! The services and actions that planners call.

use anyhow::Result;
use r2r::Node;
use r2r::prap_gaze::srv::{ManageCalibration, ResolveTarget};

use crate::action_server::ActionServer;
use crate::arguments::Arguments;
use crate::calibrate::{Calibrating, manage};
use crate::requests::Requests;
use crate::resolve_target::resolve;
use crate::situation::Situation;
use crate::wait_for_pick::Waiting;

pub struct Services {
    resolve_target: Requests<ResolveTarget::Service>,
    manage_calibration: Requests<ManageCalibration::Service>,
    calibrate: ActionServer<Calibrating>,
    wait_for_pick: ActionServer<Waiting>,
}

impl Services {
    pub fn advertise(node: &mut Node, arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            resolve_target: Requests::new(node, "gaze/resolve_target")?,
            manage_calibration: Requests::new(node, "gaze/manage_calibration")?,
            calibrate: ActionServer::new(node, &arguments.resolve(node, "gaze/calibrate")?)?,
            wait_for_pick: ActionServer::new(
                node,
                &arguments.resolve(node, "gaze/wait_for_pick")?,
            )?,
        })
    }

    pub fn serve(&mut self, now: &mut Situation) -> Result<()> {
        self.resolve_target.answer(|request| resolve(request, now));
        self.manage_calibration.answer(|request| manage(request, now));
        self.calibrate.serve(now)?;
        self.wait_for_pick.serve(now)
    }
}
