//! The ROS 2 node. This thread serves ROS; a worker thread processes the newest frame.

mod calibration;
mod camera_input;
mod image_message;
mod log;
mod mailbox;
mod messages;
mod outputs;
mod parameters;
mod stamp;
mod subscription;
mod target_input;
mod timeline;
mod topic_name;
mod worker;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use r2r::prap_gaze::msg::TargetArray;
use tokio::signal::unix::{SignalKind, signal};

use camera_input::CameraInput;
use mailbox::Mailbox;
use parameters::Parameters;
use subscription::Subscription;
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

    let worker = Worker::new(&mut node, parameters.clone())?;
    let mut camera = CameraInput::subscribe(&mut node, &parameters.current())?;
    let targets_topic = topic_name::resolve(&node, "gaze/targets")?;
    let mut targets = Subscription::<TargetArray>::new(&mut node, targets_topic)?;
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
            if let Some(message) = targets.newest(&mut node)? {
                mailbox.post(|mail| mail.targets = Some((now, message)));
            }
            camera.forward(&mut node, now, &parameters.current(), &mailbox)?;
        }
        Ok(())
    };
    let served = serve().await;
    mailbox.post(|mail| mail.stop = true);
    let worked = worker.join().map_err(|_| anyhow!("the pipeline crashed"))?;
    std::thread::sleep(LINGER);
    served.and(worked)
}
