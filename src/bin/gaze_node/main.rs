//! The ROS 2 node. This thread serves ROS; a worker thread processes the newest frames.

mod action_server;
mod arguments;
mod calibrate;
mod camera_input;
mod camera_topics;
#[cfg(vision_msgs)]
mod detections;
mod diagnostics;
mod geometry;
mod health;
mod image_message;
mod log;
mod mailbox;
mod markers;
mod messages;
mod outputs;
mod parameter_services;
mod parameters;
mod picture;
mod reception;
mod requests;
mod resolve_target;
mod ros4hri;
mod scenery;
mod services;
mod shared;
mod sight;
mod situation;
mod stamp;
mod subscription;
mod target_input;
mod tf;
mod wait_for_pick;
mod worker;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Arg, Command};
use futures::FutureExt;
use prap_gaze::attention::TargetFile;
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::perception::Perception;
use prap_gaze::{assets, settings};
use r2r::Node;
use tokio::signal::unix::{SignalKind, signal};

use arguments::Arguments;
use camera_topics::CameraTopics;
use diagnostics::Diagnostics;
use health::Health;
use outputs::Outputs;
use parameter_services::ParameterServices;
use parameters::Parameters;
use reception::Reception;
use ros4hri::Ros4hri;
use services::Services;
use shared::Shared;
use sight::Sight;
use target_input::TargetInput;
use tf::{Tf, TfListener};
use worker::Worker;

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

/// The environment is the only way to these settings through rcl. Any other DDS ignores it.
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
    let (mut reception, worker) = assemble(node, arguments)?;
    let worker = std::thread::Builder::new().name("pipeline".into()).spawn(|| worker.run())?;
    let mut served = Ok(());
    while served.is_ok()
        && !worker.is_finished()
        && signals.iter_mut().all(|signal| signal.recv().now_or_never().is_none())
    {
        served = reception.serve(node, worker.thread());
        // Lets signals arrive.
        tokio::task::yield_now().await;
    }
    reception.mailbox.lock().stop = true;
    worker.thread().unpark();
    worker.join().map_err(|_| anyhow!("the pipeline crashed"))?;
    served
}

fn assemble(node: &mut Node, arguments: &Arguments) -> Result<(Reception, Worker)> {
    let parameters = Parameters::given(arguments, node)?;
    let (settings, tf) = (parameters.current(), Tf::default());
    let transforms = TfListener::subscribe(node, tf.clone())?;
    let targets = TargetFile::read(settings.targets_file.as_ref())?;
    let perception = Perception::load(&settings)?;
    log::info(&perception.summary());

    let topics = CameraTopics::of_all(node, arguments, &settings)?;
    let cameras: Vec<_> = topics.into_iter().map(|topics| (topics, Health::default())).collect();
    let named = || cameras.iter().map(|(topics, health)| (topics.image.clone(), health.clone()));
    let sight = |(index, (topic, health))| Sight::new(index, topic, health, &targets);
    let diagnostics = Diagnostics::advertise(node, perception.device(), named().collect())?;
    let worker = Worker {
        clock: node.get_ros_clock().into(),
        parameters: parameters.clone(),
        mailbox: Shared::default(),
        perception,
        sights: named().enumerate().map(sight).collect(),
        store: CalibrationStore::new(&settings)?,
        tf,
        outputs: Outputs::advertise(node, &settings)?,
        ros4hri: Shared::new(Ros4hri::new(node, arguments)?),
        services: Services::advertise(node, arguments)?,
    };
    let reception = Reception {
        clock: worker.clock.clone(),
        parameter_services: ParameterServices::advertise(node, parameters.clone())?,
        parameters,
        cameras,
        inputs: Vec::new(),
        targets: TargetInput::subscribe(node, arguments)?,
        transforms,
        diagnostics,
        ros4hri: worker.ros4hri.clone(),
        mailbox: worker.mailbox.clone(),
        watched: None,
    };
    Ok((reception, worker))
}
