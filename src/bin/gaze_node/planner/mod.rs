//! The services and actions that planners call. Their logic is in `prap_gaze::attention::planner`.

mod calibrate;
mod resolve_target;
mod wait_for_pick;

use anyhow::Result;
use prap_gaze::attention::planner::{Calibrating, Cameras, PickWait};
use prap_gaze::geometry::TfTree;
use prap_gaze::io::CalibrationStore;
use prap_gaze::settings::Settings;
use r2r::Node;
use r2r::prap_gaze::srv::{ManageCalibration, ResolveTarget};

use crate::outputs::messages::OutputFrame;
use crate::ros::action_server::ActionServer;
use crate::ros::arguments::Arguments;
use crate::ros::requests::{Requests, Services};

/// What the services and actions see of the worker.
pub struct Context<'a> {
    pub cameras: Cameras<'a>,
    pub output_frames: &'a [OutputFrame],
    /// The camera whose latest frame is new since the last call.
    pub new_frame: Option<usize>,
    pub clock: f64,
    pub settings: &'a Settings,
    pub tf: &'a TfTree,
    pub store: &'a CalibrationStore,
}

pub struct PlannerServices {
    resolve_target: Requests<ResolveTarget::Service>,
    manage_calibration: Requests<ManageCalibration::Service>,
    calibrate: ActionServer<Calibrating>,
    wait_for_pick: ActionServer<PickWait>,
}

impl PlannerServices {
    pub fn advertise(
        node: &mut Node,
        services: &mut Services,
        arguments: &Arguments,
    ) -> Result<Self> {
        let calibrate = arguments.resolve(node, "gaze/calibrate")?;
        let wait_for_pick = arguments.resolve(node, "gaze/wait_for_pick")?;
        Ok(Self {
            resolve_target: services.advertise(node, "gaze/resolve_target")?,
            manage_calibration: services.advertise(node, "gaze/manage_calibration")?,
            calibrate: ActionServer::new(node, services, &calibrate)?,
            wait_for_pick: ActionServer::new(node, services, &wait_for_pick)?,
        })
    }

    /// Called for every frame, and at least ten times a second.
    pub fn serve(&mut self, context: &mut Context, stopping: bool) -> Result<()> {
        self.resolve_target.answer(|request| resolve_target::resolve(request, context));
        self.manage_calibration.answer(|request| calibrate::manage(request, context));
        self.calibrate.serve(context, context.clock, stopping)?;
        self.wait_for_pick.serve(context, context.clock, stopping)
    }
}
