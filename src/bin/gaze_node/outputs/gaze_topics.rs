//! The publishers under `gaze/`.

use anyhow::Result;
use prap_gaze::attention::Looker;
use prap_gaze::io::draw::annotated;
use prap_gaze::pipeline::ProcessedImage;
use prap_gaze::settings::Settings;
use r2r::geometry_msgs::msg::PointStamped;
use r2r::prap_gaze::msg::{AttentionArray, AttentionEvent, FaceGazeArray, People};
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::Bool;
use r2r::visualization_msgs::msg::MarkerArray;
use r2r::{Node, Publisher, QosProfile, WrappedTypesupport};

use super::{CameraResults, markers, messages};
use crate::inputs::image_message;

pub struct GazeTopics {
    faces: Publisher<FaceGazeArray>,
    attention: Publisher<AttentionArray>,
    events: Publisher<AttentionEvent>,
    looker: Publisher<PointStamped>,
    looked_at: Publisher<Bool>,
    people: Publisher<People>,
    markers: Publisher<MarkerArray>,
    debug_image: Publisher<Image>,
    /// With several cameras, the faces and the debug image of each alone.
    per_camera: Vec<(Publisher<FaceGazeArray>, Publisher<Image>)>,
    was_looked_at: bool,
    /// The last message, without its header.
    known_people: People,
}

impl GazeTopics {
    pub fn advertise(node: &mut Node, settings: &Settings) -> Result<Self> {
        let reliable = |depth| QosProfile::default().reliable().keep_last(depth);
        let stream = |depth| match settings.output_reliability.as_str() {
            "best_effort" => reliable(depth).best_effort(),
            _ => reliable(depth),
        };
        let (cameras, mut per_camera) = (settings.image_topics.len().max(1), Vec::new());
        for number in (1..=cameras).filter(|_| cameras > 1) {
            let topic = |leaf: &str| format!("gaze/camera_{number}/{leaf}");
            per_camera.push((
                node.create_publisher(&topic("faces"), stream(10))?,
                node.create_publisher(&topic("debug_image"), stream(5))?,
            ));
        }
        let outputs = Self {
            faces: node.create_publisher("gaze/faces", stream(10 * cameras))?,
            attention: node.create_publisher("gaze/attention", stream(10 * cameras))?,
            events: node.create_publisher("gaze/events", reliable(256))?,
            looker: node.create_publisher("gaze/looker", stream(1))?,
            looked_at: node
                .create_publisher("gaze/robot_looked_at", reliable(1).transient_local())?,
            people: node.create_publisher("gaze/people", reliable(1).transient_local())?,
            markers: node.create_publisher("gaze/markers", stream(1))?,
            debug_image: node.create_publisher("gaze/debug_image", stream(5))?,
            per_camera,
            was_looked_at: false,
            known_people: People::default(),
        };
        outputs.looked_at.publish(&Bool { data: false })?;
        outputs.people.publish(&outputs.known_people)?;
        Ok(outputs)
    }

    pub fn faces(
        &self,
        CameraResults { latest, output }: CameraResults,
        camera: usize,
    ) -> Result<()> {
        let faces = latest.decision.faces.iter();
        let header = || output.header.clone();
        let gazes = FaceGazeArray {
            header: header(),
            faces: faces.clone().map(|face| output.face(face)).collect(),
        };
        self.faces.publish(&gazes)?;
        if let Some((own, _)) = self.per_camera.get(camera) {
            own.publish(&gazes)?;
        }
        on_demand(&self.attention, || {
            let faces = faces.map(|face| messages::attention(face, &latest.scene.targets));
            Ok(AttentionArray { header: header(), faces: faces.collect() })
        })
    }

    pub fn markers(&self, cameras: &[CameraResults]) -> Result<()> {
        on_demand(&self.markers, || Ok(markers::scene(cameras)))
    }

    /// One camera's events, and for all cameras who is there and who looks at the robot.
    pub fn looks(
        &mut self,
        CameraResults { latest, output }: CameraResults,
        camera: usize,
        looker: Option<(usize, Looker)>,
        people: People,
    ) -> Result<()> {
        for event in &latest.decision.events {
            self.events.publish(&output.event(event))?;
        }
        if people != self.known_people {
            self.people.publish(&People { header: output.header.clone(), ..people.clone() })?;
            self.known_people = people;
        }
        if looker.is_some() != self.was_looked_at {
            self.looked_at.publish(&Bool { data: looker.is_some() })?;
            self.was_looked_at = looker.is_some();
        }
        if let Some((_, Looker { eyes, .. })) = looker.filter(|(index, _)| *index == camera) {
            self.looker.publish(&PointStamped {
                header: output.header.clone(),
                point: output.point(&eyes),
            })?;
        }
        Ok(())
    }

    /// `gaze/debug_image` shows the first camera.
    pub fn debug_image(
        &self,
        CameraResults { latest, output }: CameraResults,
        camera: usize,
        image: &ProcessedImage,
    ) -> Result<()> {
        let draw = || {
            annotated(&image.frame, &image.camera, &latest.decision.faces, &latest.scene.targets)
        };
        let own = self.per_camera.get(camera).map(|(_, own)| own);
        let mut publishers = own.into_iter().chain((camera == 0).then_some(&self.debug_image));
        publishers.try_for_each(|publisher| {
            on_demand(publisher, || image_message::encode(&draw()?.to_bgr()?, &output.image))
        })
    }
}

/// Makes and publishes a message only while somebody subscribes.
pub fn on_demand<T: WrappedTypesupport + 'static>(
    publisher: &Publisher<T>,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    if publisher.get_inter_process_subscription_count()? > 0 {
        publisher.publish(&make()?)?;
    }
    Ok(())
}
