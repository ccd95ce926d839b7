//! What one face did during one recording.

use std::collections::BTreeMap;

use super::thumbnail::Thumbnail;
use crate::attention::{Event, EventKind, FaceDecision, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    InView,
    RobotLook,
    ObjectLook,
    Engagement,
    Fixation,
    Blink,
}

impl SpanKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::InView => "in_view",
            Self::RobotLook => "robot_look",
            Self::ObjectLook => "object_look",
            Self::Engagement => "engagement",
            Self::Fixation => "fixation",
            Self::Blink => "blink",
        }
    }

    pub fn is_look(self) -> bool {
        matches!(self, Self::RobotLook | Self::ObjectLook)
    }
}

/// From its first frame to its last, without dwell or release.
#[derive(Clone, Debug)]
pub struct Span {
    pub kind: SpanKind,
    pub target: Option<String>,
    pub start: f64,
    pub end: f64,
    /// The mean over a look's frames.
    pub probability: Option<f64>,
    /// When a look picked its object.
    pub picked_at: Option<f64>,
}

impl Span {
    fn new(kind: SpanKind, start: f64, end: f64) -> Self {
        Self { kind, target: None, start, end, probability: None, picked_at: None }
    }

    pub fn duration(&self) -> f64 {
        self.end - self.start
    }
}

#[derive(Default)]
pub struct Participant {
    pub id: String,
    pub first_seen: f64,
    pub last_seen: f64,
    pub frames: u64,
    pub thumbnail: Thumbnail,
    spans: Vec<Span>,
    frames_without_ray: u64,
    frames_as_picture: u64,
    seconds_on_surface: BTreeMap<String, f64>,
    /// The index of the latest fixation, which may still grow.
    fixation: Option<usize>,
    /// When the looks that are still open picked their objects.
    picks: BTreeMap<Option<String>, f64>,
}

impl Participant {
    pub(super) fn new(id: &str, time: f64) -> Self {
        Self { id: id.to_owned(), first_seen: time, last_seen: time, ..Default::default() }
    }

    /// The frame stands for so many `seconds`.
    pub(super) fn add_frame(&mut self, time: f64, seconds: f64, face: &FaceDecision) {
        self.last_seen = time;
        self.frames += 1;
        self.frames_without_ray += u64::from(face.ray.is_none());
        self.frames_as_picture += u64::from(face.is_picture());
        if let Some(point) = &face.gaze_point {
            *self.seconds_on_surface.entry(point.surface.clone()).or_default() += seconds;
        }
        if let Some(blink) = &face.blink {
            self.spans.push(Span::new(SpanKind::Blink, *blink.start(), *blink.end()));
        }
        let Some(since) = face.fixation_since.filter(|_| face.ray.is_some()) else { return };
        match self.fixation.filter(|index| self.spans[*index].start == since) {
            Some(index) => self.spans[index].end = time,
            None => {
                // Frames that were held back as a blink may turn out to begin the next fixation.
                if let Some(last) = self.fixation.replace(self.spans.len()) {
                    let last = &mut self.spans[last];
                    if (last.start..last.end).contains(&since) {
                        last.end = since;
                    }
                }
                let target = fixated(face).cloned();
                self.spans.push(Span { target, ..Span::new(SpanKind::Fixation, since, time) });
            }
        }
    }

    pub(super) fn add_event(&mut self, event: &Event) {
        let kind = match event.kind {
            EventKind::FaceLeft => SpanKind::InView,
            EventKind::RobotLookEnded => SpanKind::RobotLook,
            EventKind::ObjectLookEnded => SpanKind::ObjectLook,
            EventKind::Disengaged => SpanKind::Engagement,
            EventKind::ObjectPicked => {
                self.picks.insert(event.target.clone(), event.time);
                return;
            }
            _ => return,
        };
        self.spans.push(Span {
            target: event.target.clone(),
            probability: kind.is_look().then_some(event.probability),
            picked_at: self.picks.remove(&event.target),
            ..Span::new(kind, event.since, event.since + event.duration)
        });
    }

    /// In most of its frames.
    pub fn is_picture(&self) -> bool {
        2 * self.frames_as_picture > self.frames
    }

    /// By their start.
    pub fn spans(&self) -> Vec<&Span> {
        let mut spans = Vec::from_iter(&self.spans);
        spans.sort_by(|a, b| a.start.total_cmp(&b.start));
        spans
    }

    pub fn spans_of(&self, kind: SpanKind) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(move |span| span.kind == kind)
    }

    /// At an object, or with `None` at the robot.
    pub fn looks_at<'a>(&'a self, target: Option<&'a str>) -> impl Iterator<Item = &'a Span> {
        self.spans
            .iter()
            .filter(move |span| span.kind.is_look() && span.target.as_deref() == target)
    }

    pub fn picks(&self) -> usize {
        self.spans.iter().filter(|span| span.picked_at.is_some()).count()
    }

    pub fn time_in_view(&self) -> f64 {
        self.spans_of(SpanKind::InView).map(Span::duration).sum()
    }

    /// Of the time in view. `None` for a face that was seen only once.
    pub fn share<'a>(&self, spans: impl Iterator<Item = &'a Span>) -> Option<f64> {
        self.share_of_seconds(spans.map(Span::duration).sum())
    }

    /// In looks at an object, or with the gaze point on a surface.
    pub fn share_on(&self, Target { name, is_surface, .. }: &Target) -> Option<f64> {
        if !is_surface {
            return self.share(self.looks_at(Some(name)));
        }
        self.share_of_seconds(self.seconds_on_surface.get(name).copied().unwrap_or_default())
    }

    fn share_of_seconds(&self, seconds: f64) -> Option<f64> {
        let in_view = self.time_in_view();
        (in_view > 0.0).then(|| (seconds / in_view).min(1.0))
    }

    pub fn share_without_ray(&self) -> f64 {
        self.frames_without_ray as f64 / self.frames.max(1) as f64
    }

    /// From the face's first frame to the first of these.
    pub fn time_to<'a>(&self, spans: impl Iterator<Item = &'a Span>) -> Option<f64> {
        spans.map(|span| span.start - self.first_seen).reduce(f64::min)
    }

    pub fn time_to_first_look(&self) -> Option<f64> {
        self.time_to(self.spans.iter().filter(|span| span.kind.is_look()))
    }
}

/// The part of the robot or the object that is likelier than not, or else the surface.
fn fixated(face: &FaceDecision) -> Option<&String> {
    let part = face.robot_part.as_ref().filter(|_| face.robot_probability > 0.5);
    let object = face.target_probabilities.first().filter(|(_, chance)| *chance > 0.5);
    let surface = face.gaze_point.as_ref().map(|point| &point.surface);
    part.or(object.map(|(name, _)| name)).or(surface)
}
