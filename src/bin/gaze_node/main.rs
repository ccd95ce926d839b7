//! The ROS 2 node. This thread serves ROS; a worker thread processes the newest frames.

mod inputs;
mod mailbox;
mod outputs;
mod parameters;
mod planner;
mod ros;
mod ros_thread;
mod worker;
mod worker_thread;

use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Arg, Command};
use futures::FutureExt;
use prap_gaze::attention::{Calibration, CameraAttention, TargetFile, TargetSet};
use prap_gaze::faces::IdSeed;
use prap_gaze::geometry::TfTree;
use prap_gaze::io::CalibrationStore;
use prap_gaze::pipeline::CameraPipeline;
use prap_gaze::settings;
use prap_gaze::support::assets;
use r2r::Node;
use tokio::signal::unix::{SignalKind, signal};

use inputs::camera_topics::CameraTopics;
use inputs::targets::TargetInput;
use inputs::tf::TfListener;
use outputs::diagnostics::Diagnostics;
use outputs::gaze_topics::GazeTopics;
use outputs::ros4hri::Ros4hri;
use parameters::Parameters;
use planner::PlannerServices;
use ros::arguments::Arguments;
use ros::log;
use ros::parameter_services::ParameterServices;
use ros::requests::Services;
use ros::shared::Shared;
use ros_thread::RosThread;
use worker::Worker;
use worker_thread::{CRASHED, WorkerThread};

/// The cameras start this far apart in the sequence of ids.
const IDS_PER_CAMERA: u64 = 700_000;
/// Time for DDS to deliver the last events before the publishers go.
const LINGER: Duration = Duration::from_millis(200);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let ros_args = Arg::new("ros-args").long("ros-args").num_args(0..).allow_hyphen_values(true);
    let command = Command::new("gaze_node")
        .about("Publishes where people look, whether at the robot, and which object they pick")
        .version(env!("CARGO_PKG_VERSION"))
        .arg(
            ros_args
                .value_name("ARGUMENT")
                .help("Such as -r image:=TOPIC -p NAME:=VALUE --params-file FILE"),
        )
        .after_help(settings::help());
    // What follows is for rcl to read.
    command.get_matches_from(std::env::args_os().take_while(|word| word != "--ros-args"));
    let arguments = match Arguments::parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            eprintln!("error: {error:#}");
            return ExitCode::from(2);
        }
    };
    prefer_own_dds_profile();
    let mut node =
        r2r::Context::create().and_then(|context| Node::create(context, "gaze_node", ""));
    let result = match &mut node {
        Ok(node) => run(node, &arguments).await,
        Err(error) => Err(anyhow!("cannot start ROS: {error}")),
    };
    if let Err(error) = &result {
        log::fatal(&format!("{error:#}"));
    }
    std::thread::sleep(LINGER);
    ExitCode::from(u8::from(result.is_err()))
}

/// rcl has no call for Fast DDS's settings, so they go through the environment.
fn prefer_own_dds_profile() {
    const VARIABLE: &str = "FASTRTPS_DEFAULT_PROFILES_FILE";
    if let (None, Ok(profile)) = (std::env::var_os(VARIABLE), assets::fast_dds_profile()) {
        // SAFETY: no thread that reads the environment has been started yet.
        unsafe { std::env::set_var(VARIABLE, profile) };
    }
}

async fn run(node: &mut Node, arguments: &Arguments) -> Result<()> {
    let mut signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    log::attach(node)?;
    let (mut ros_thread, worker) = assemble(node, arguments)?;
    let mut served = Ok(());
    while served.is_ok()
        && !worker.is_finished()
        && signals.iter_mut().all(|signal| signal.recv().now_or_never().is_none())
    {
        served = ros_thread.serve(node, worker.thread());
        // Lets signals arrive.
        tokio::task::yield_now().await;
    }
    ros_thread.mailbox.lock().stop = true;
    worker.thread().unpark();
    worker.join().map_err(|_| anyhow!(CRASHED))?;
    served
}

fn assemble(node: &mut Node, arguments: &Arguments) -> Result<(RosThread, JoinHandle<()>)> {
    let parameters = Parameters::given(arguments, node)?;
    let settings = &parameters.settings;
    let transforms = TfListener::subscribe(node)?;
    let targets = TargetSet::from(TargetFile::read(settings.targets_file.as_ref())?);
    let (worker_thread, perception) = WorkerThread::load(settings.clone())?;
    log::info(&perception.summary());

    let camera_topics = CameraTopics::of_all(node, arguments, settings)?;
    let image_topics: Vec<_> = camera_topics.iter().map(|topics| topics.image.clone()).collect();
    // Random, so that a face id that a planner kept from an earlier run matches nobody.
    let first_id = u64::from(RandomState::new().hash_one(0) as u32);
    let pipeline = |index| {
        let ids = IdSeed::Given(first_id + index as u64 * IDS_PER_CAMERA);
        CameraPipeline::new(ids, CameraAttention::new(targets.clone(), Calibration::default()))
    };
    let (outcomes, outcomes_received) = std::sync::mpsc::channel();
    let diagnostics =
        Diagnostics::advertise(node, perception.device(), &image_topics, outcomes_received)?;
    let mut services = Services::default();
    let worker = Worker {
        clock: node.get_ros_clock().into(),
        mailbox: Shared::default(),
        settings: settings.clone(),
        tf: TfTree::default(),
        detections: Default::default(),
        perception,
        store: CalibrationStore::new(settings)?,
        pipelines: (0..image_topics.len()).map(pipeline).collect(),
        output_frames: image_topics.iter().map(|_| Default::default()).collect(),
        image_topics,
        topics: GazeTopics::advertise(node, settings)?,
        ros4hri: Shared::new(Ros4hri::new(node, arguments)?),
        services: PlannerServices::advertise(node, &mut services, arguments)?,
        outcomes,
    };
    let ros_thread = RosThread {
        clock: worker.clock.clone(),
        parameter_services: ParameterServices::advertise(node, &mut services)?,
        services,
        parameters,
        camera_topics,
        cameras: Vec::new(),
        targets: TargetInput::subscribe(node, arguments)?,
        transforms,
        diagnostics,
        ros4hri: worker.ros4hri.clone(),
        mailbox: worker.mailbox.clone(),
        last_watch: None,
    };
    Ok((ros_thread, worker_thread.run(worker)?))
}
