//! The topics under `/humans/faces`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::pipeline::ProcessedImage;
use r2r::hri_msgs::msg::{FacialLandmarks, IdsList, NormalizedRegionOfInterest2D};
use r2r::sensor_msgs::msg::Image;
use r2r::{Node, Publisher, QosProfile};

use super::face_messages::FaceInImage;
use crate::outputs::CameraResults;
use crate::outputs::gaze_topics::on_demand;

/// A face's topics outlast it by this long, because subscribers take a moment to find new ones.
const KEPT: Duration = Duration::from_secs(2);

pub struct Topics {
    /// `/humans/faces`, or wherever `tracked` was remapped to.
    folder: String,
    tracked: Publisher<IdsList>,
    last_list: IdsList,
    /// By id: when the face was last seen, and its topics once the ROS thread has made them.
    faces: HashMap<String, (Instant, Option<FaceTopics>)>,
}

impl Topics {
    /// How many publishers of `tracked` this is.
    pub const LISTS: usize = 1;
    pub const STATE: &str = "publishing";

    pub fn advertise(node: &mut Node, tracked: &str) -> Result<Self> {
        Ok(Self {
            folder: tracked.rsplit_once('/').unwrap_or_default().0.to_owned(),
            tracked: node.create_publisher(tracked, QosProfile::default())?,
            last_list: IdsList::default(),
            faces: HashMap::new(),
        })
    }

    /// Ends with an empty list, unless a rival's faces would be dropped by that.
    pub fn withdraw(self, node: &mut Node, rivalled: bool) -> Result<()> {
        let emptied = if rivalled {
            Ok(())
        } else {
            self.tracked.publish(&IdsList { ids: Vec::new(), ..self.last_list })
        };
        node.destroy_publisher(self.tracked);
        self.faces
            .into_values()
            .filter_map(|(_, topics)| topics)
            .for_each(|topics| topics.withdraw(node));
        Ok(emptied?)
    }

    pub fn advertise_faces(&mut self, node: &mut Node) -> Result<()> {
        let gone = self.faces.extract_if(|_, (seen, _)| seen.elapsed() > KEPT);
        gone.filter_map(|(_, (_, topics))| topics).for_each(|topics| topics.withdraw(node));
        for (id, (_, topics)) in self.faces.iter_mut().filter(|(_, (_, topics))| topics.is_none()) {
            *topics = Some(FaceTopics::advertise(node, &format!("{}/{id}", self.folder))?);
        }
        Ok(())
    }

    /// The ids of all cameras, and the faces of the one whose image this is.
    pub fn publish(
        &mut self,
        cameras: &[CameraResults],
        CameraResults { latest, output }: CameraResults,
        image: Option<&ProcessedImage>,
    ) -> Result<()> {
        let ids = cameras
            .iter()
            .flat_map(|camera| &camera.latest.decision.faces)
            .map(|face| face.measured.id.clone());
        self.last_list = IdsList { header: output.image.clone(), ids: ids.collect() };
        self.tracked.publish(&self.last_list)?;
        for face in &latest.decision.faces {
            let (seen, topics) =
                self.faces.entry(face.measured.id.clone()).or_insert((Instant::now(), None));
            *seen = Instant::now();
            if let Some((topics, image)) = topics.as_ref().zip(image) {
                topics.publish(&FaceInImage { face, image, header: &output.image })?;
            }
        }
        Ok(())
    }
}

struct FaceTopics {
    roi: Publisher<NormalizedRegionOfInterest2D>,
    landmarks: Publisher<FacialLandmarks>,
    cropped: Publisher<Image>,
    aligned: Publisher<Image>,
}

impl FaceTopics {
    fn advertise(node: &mut Node, folder: &str) -> Result<Self> {
        let (topic, qos) =
            (|leaf: &str| format!("{folder}/{leaf}"), || QosProfile::default().keep_last(1));
        Ok(Self {
            roi: node.create_publisher(&topic("roi"), qos())?,
            landmarks: node.create_publisher(&topic("landmarks"), qos())?,
            cropped: node.create_publisher(&topic("cropped"), qos())?,
            aligned: node.create_publisher(&topic("aligned"), qos())?,
        })
    }

    fn withdraw(self, node: &mut Node) {
        node.destroy_publisher(self.roi);
        node.destroy_publisher(self.landmarks);
        node.destroy_publisher(self.cropped);
        node.destroy_publisher(self.aligned);
    }

    fn publish(&self, face: &FaceInImage) -> Result<()> {
        on_demand(&self.roi, || Ok(face.roi()))?;
        on_demand(&self.landmarks, || face.landmarks())?;
        on_demand(&self.cropped, || face.cropped())?;
        on_demand(&self.aligned, || face.aligned())
    }
}
