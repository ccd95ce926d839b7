//! The ROS 2 node. This thread serves ROS; a worker thread processes the newest frame.

mod action_server;
mod calibrate;
mod calibration;
mod camera_input;
#[cfg(vision_msgs)]
mod detections;
mod geometry;
mod image_message;
mod log;
mod mailbox;
mod markers;
mod messages;
mod outputs;
mod parameters;
mod requests;
mod resolve_target;
mod scenery;
mod services;
mod situation;
mod stamp;
mod subscription;
mod target_input;
mod tf;
mod timeline;
mod topic_name;
mod wait_for_pick;
mod worker;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;

use tokio::signal::unix::{SignalKind, signal};

use camera_input::CameraInput;
use mailbox::Mailbox;
use parameters::Parameters;
use target_input::TargetInput;
use tf::{Tf, TfListener};
use worker::Worker;

/// Data wakes the loop at once; this only bounds how late a signal or a stall is noticed.
const IDLE_WAIT: Duration = Duration::from_millis(100);
/// Time for DDS to deliver the last events before the publishers go.
const LINGER: Duration = Duration::from_millis(200);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            r2r::log_fatal!(log::name(), "{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<()> {
    let mut signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    let context = r2r::Context::create().context("cannot start ROS: check the --ros-args")?;
    let mut node = r2r::Node::create(context, "gaze_node", "")?;
    log::use_name(node.logger());
    let parameters = Parameters::serve(&mut node)?;

    let tf = Tf::default();
    let mut transforms = TfListener::subscribe(&mut node, tf.clone())?;
    let worker = Worker::new(&mut node, parameters.clone(), tf)?;
    let mut camera = CameraInput::subscribe(&mut node, &parameters.current())?;
    let mut targets = TargetInput::subscribe(&mut node)?;
    let mailbox = Arc::new(Mailbox::default());
    let worker = std::thread::Builder::new().name("pipeline".into()).spawn({
        let mailbox = Arc::clone(&mailbox);
        move || worker.run(&mailbox)
    })?;

    let clock = node.get_ros_clock();
    let mut serve = async || -> Result<()> {
        while !worker.is_finished()
            && signals.iter_mut().all(|signal| signal.recv().now_or_never().is_none())
        {
            node.spin_once(IDLE_WAIT);
            // Lets the parameter services answer and signals arrive.
            tokio::task::yield_now().await;
            let now =
                clock.lock().map_err(|_| anyhow!("the clock is broken"))?.get_now()?.as_secs_f64();
            let targets = targets.newest(&mut node)?;
            transforms.take();
            // Also wakes the worker for requests and time-outs.
            mailbox.post(now, |mail| {
                mail.targets = targets.map(|set| (now, set)).or(mail.targets.take())
            });
            camera.forward(&mut node, now, &parameters.current(), &mailbox)?;
            transforms.take();
        }
        Ok(())
    };
    let served = serve().await;
    mailbox.post(0.0, |mail| mail.stop = true);
    let worked = worker.join().map_err(|_| anyhow!("the pipeline crashed"))?;
    std::thread::sleep(LINGER);
    served.and(worked)
}
