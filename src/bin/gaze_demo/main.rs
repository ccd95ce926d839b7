//! Plays a video or a camera through a real `gaze_node`, prints the events that it publishes,
//! and saves its debug images as a video.

#[path = "../gaze_node/inputs/image_message.rs"]
mod image_message;
mod node_process;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt};
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::io::video::{VideoReader, VideoWriter};
use r2r::prap_gaze::msg::AttentionEvent;
use r2r::sensor_msgs::msg::{CameraInfo, Image};
use r2r::std_msgs::msg::Header;
use r2r::{Clock, NativeMsg, Node, Publisher, QosProfile};
use signal_hook::consts::{SIGINT, SIGTERM};

use node_process::NodeProcess;

const PATIENCE: Duration = Duration::from_secs(30);
const DISCOVERY_POLL: Duration = Duration::from_millis(200);
/// An image is sent again after this long, since the first may come before discovery is complete.
const RESEND: Duration = Duration::from_secs(1);

/// Play a video or a camera through gaze_node
#[derive(Parser)]
struct Arguments {
    /// A video file, a camera device, or a camera's number
    input: PathBuf,
    /// Where the annotated video goes
    #[arg(long)]
    output: PathBuf,
    /// The horizontal field of view in degrees, if it is known
    #[arg(long)]
    fov: Option<f64>,
    /// A YAML file of the objects that can be picked
    #[arg(long)]
    targets: Option<PathBuf>,
}

struct Client {
    node: Node,
    images: Publisher<Image>,
    infos: Option<(f64, Publisher<CameraInfo>)>,
    events: LocalBoxStream<'static, AttentionEvent>,
    debug_images: LocalBoxStream<'static, NativeMsg<Image>>,
}

fn main() -> std::process::ExitCode {
    play(&Arguments::parse()).map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

fn play(arguments: &Arguments) -> Result<()> {
    let mut reader = VideoReader::open(&arguments.input)?;
    let output = arguments.output.canonicalize().ok();
    ensure!(
        output.is_none() || output != arguments.input.canonicalize().ok(),
        "the input would be overwritten: copy it first"
    );
    let mut writer = VideoWriter::new(&arguments.output, reader.rate())?;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    // A namespace of its own keeps the demo out of any other node's way.
    let namespace = format!("/gaze_demo_{}", std::process::id());
    let mut client = Client::new(&namespace, arguments.fov)?;
    let mut gaze_node = NodeProcess::start(&namespace, arguments.targets.as_deref())?;
    if reader.is_live() {
        eprintln!("press Ctrl-C to stop");
    }

    let mut start = None;
    while let Some((time, frame)) = reader.read()?.filter(|_| !interrupted.load(Ordering::Relaxed))
    {
        let time = Duration::from_secs_f64(time.max(0.0));
        writer.write_at(time.as_secs_f64(), &client.annotate(&frame, time, &mut gaze_node)?)?;
        std::thread::sleep(time.saturating_sub(start.get_or_insert_with(Instant::now).elapsed()));
    }
    // The node ends the open looks as it stops.
    gaze_node.interrupt()?;
    while gaze_node.is_running()? {
        client.spin();
    }
    writer.finish()?;
    eprintln!("wrote {}", arguments.output.display());
    Ok(())
}

impl Client {
    fn new(namespace: &str, fov: Option<f64>) -> Result<Self> {
        let mut node = Node::create(r2r::Context::create()?, "player", namespace)?;
        let qos = QosProfile::default;
        Ok(Self {
            images: node.create_publisher("image", qos())?,
            infos: fov
                .map(|fov| node.create_publisher("camera_info", qos()).map(|infos| (fov, infos)))
                .transpose()?,
            events: node.subscribe("gaze/events", qos().keep_last(100))?.boxed_local(),
            debug_images: node.subscribe_native("gaze/debug_image", qos())?.boxed_local(),
            node,
        })
    }

    /// Sends a frame and waits for its debug image, so that the saved video misses none.
    fn annotate(
        &mut self,
        frame: &Frame,
        time: Duration,
        gaze_node: &mut NodeProcess,
    ) -> Result<Frame> {
        let header =
            Header { stamp: Clock::to_builtin_time(&time), frame_id: "camera_optical".into() };
        let started = Instant::now();
        loop {
            let mut wait = DISCOVERY_POLL;
            if self.is_heard()? {
                self.publish(frame, &header)?;
                wait = RESEND;
            }
            let sent = Instant::now();
            while sent.elapsed() < wait {
                self.spin();
                let answer = self.debug_images.next().now_or_never().flatten();
                if let Some((_, image)) =
                    answer.map(image_message::raw).filter(|(of, _)| *of == header)
                {
                    return Frame::new(&image);
                }
            }
            ensure!(
                gaze_node.is_running()? && started.elapsed() < PATIENCE,
                "gaze_node does not answer"
            );
        }
    }

    fn is_heard(&self) -> Result<bool> {
        let info_readers = self
            .infos
            .as_ref()
            .map(|(_, infos)| infos.get_inter_process_subscription_count())
            .transpose()?;
        Ok(self.images.get_inter_process_subscription_count()? > 0 && info_readers != Some(0))
    }

    fn publish(&self, frame: &Frame, header: &Header) -> Result<()> {
        let [width, height] = frame.size();
        if let Some((fov, infos)) = &self.infos {
            let camera = Camera::with_field_of_view(frame.size(), *fov);
            let (focal, [cx, cy]) = (camera.focal(), camera.centre());
            let k = vec![focal, 0.0, cx, 0.0, focal, cy, 0.0, 0.0, 1.0];
            infos.publish(&CameraInfo {
                header: header.clone(),
                width,
                height,
                k,
                ..Default::default()
            })?;
        }
        Ok(self.images.publish(&image_message::encode(&frame.to_bgr()?, header)?)?)
    }

    /// Serves ROS for a moment, and prints the events that have come.
    fn spin(&mut self) {
        self.node.spin_once(Duration::from_millis(20));
        while let Some(event) = self.events.next().now_or_never().flatten() {
            let AttentionEvent {
                header,
                kind,
                face_id,
                target,
                candidates,
                probability,
                duration,
                ..
            } = event;
            let time = Duration::new(header.stamp.sec as u64, header.stamp.nanosec).as_secs_f64();
            let object = target + &candidates.join(" or ");
            println!(
                "{time:6.2} s  {kind:<19}  {object:<10}  face {face_id}, after {duration:.2} s, probability {probability:.2}"
            );
        }
    }
}
