//! Sums up the frames of some recordings: who was there, and what they looked at when.

mod heat_map;
mod participant;
mod thumbnail;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

pub use heat_map::HeatMap;
pub use participant::{Participant, Span, SpanKind};

use super::json_lines::FrameOrigin;
use crate::attention::{Event, FrameDecision, Target, Targets};
use crate::camera::Frame;

/// Across a longer gap between two frames, in seconds, nobody knows where the gaze was.
const LONGEST_STEP: f64 = 1.0;

#[derive(Default)]
pub struct Study {
    /// All that any frame had, as they first came. A bag's targets change over time.
    pub targets: Vec<Target>,
    target_names: HashSet<String>,
    pub recordings: Vec<Recording>,
    /// Pictures that stand alone have no time, so they are only counted.
    pub stills: usize,
    /// By the surface's name, one for each of its sides that was looked at.
    pub heat_maps: BTreeMap<String, Vec<HeatMap>>,
}

/// One video or bag.
pub struct Recording {
    pub source: String,
    /// The video that shows it.
    pub video: Option<PathBuf>,
    /// The time at which the video's clock reads zero.
    pub zero: f64,
    /// The time of its latest frame.
    pub end: f64,
    /// In the order of their arrival.
    pub faces: Vec<Participant>,
    index_of_face: HashMap<String, usize>,
    last_time: f64,
}

impl Recording {
    /// The faces that are not photographs or posters.
    pub fn people(&self) -> impl Iterator<Item = &Participant> {
        self.faces.iter().filter(|face| !face.is_picture())
    }

    fn face(&mut self, id: &str, time: f64) -> &mut Participant {
        let index = *self.index_of_face.entry(id.to_owned()).or_insert_with(|| {
            self.faces.push(Participant::new(id, time));
            self.faces.len() - 1
        });
        &mut self.faces[index]
    }

    fn add_events(&mut self, events: &[Event]) {
        for event in events {
            self.face(&event.face, event.time).add_event(event);
        }
    }
}

impl Study {
    pub fn objects(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|target| !target.is_surface)
    }

    pub fn surfaces(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|target| target.is_surface)
    }

    /// Starts the recording whose first frame this is.
    pub fn begin(&mut self, origin: &FrameOrigin, time: f64, video: Option<PathBuf>) {
        if origin.still {
            self.stills += 1;
            return;
        }
        // Recorded lines may start in the middle of their video.
        let zero = if video.is_some() && origin.frame > 0 { 0.0 } else { time };
        self.recordings.push(Recording {
            source: origin.source.clone(),
            video,
            zero,
            end: time,
            faces: Vec::new(),
            index_of_face: HashMap::new(),
            last_time: time,
        });
    }

    /// With `image`, each face gets a thumbnail.
    pub fn add(
        &mut self,
        origin: &FrameOrigin,
        decision: &FrameDecision,
        targets: &Targets,
        image: Option<&Frame>,
    ) -> Result<()> {
        for target in targets.iter() {
            if !self.target_names.contains(&target.name) {
                self.target_names.insert(target.name.clone());
                self.targets.push(target.clone());
            }
        }
        let Some(recording) = self.recordings.last_mut().filter(|_| !origin.still) else {
            return Ok(());
        };
        let time = decision.time;
        let step = time - std::mem::replace(&mut recording.last_time, time);
        let step = if (0.0..=LONGEST_STEP).contains(&step) { step } else { 0.0 };
        (recording.zero, recording.end) = (recording.zero.min(time), recording.end.max(time));
        for face in &decision.faces {
            let participant = recording.face(&face.measured.id, time);
            let seconds = if participant.frames > 0 { step } else { 0.0 };
            participant.add_frame(time, seconds, face);
            if let Some(image) = image {
                participant.thumbnail.offer(image, face)?;
            }
            if let Some(point) = face.gaze_point.as_ref().filter(|_| !face.is_picture()) {
                let sides = self.heat_maps.entry(point.surface.clone()).or_default();
                let scene = (targets.named(&point.surface)?, targets);
                HeatMap::add(sides, scene, [face.measured.origin, point.position], seconds);
            }
        }
        recording.add_events(&decision.events);
        Ok(())
    }

    /// Ends the recording with the events that close its open looks.
    pub fn end(&mut self, events: &[Event]) {
        if let Some(recording) = self.recordings.last_mut() {
            recording.add_events(events);
        }
    }
}
