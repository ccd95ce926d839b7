//! What is kept about one face from frame to frame.

use std::collections::VecDeque;

use nalgebra::{Point3, Vector2, Vector3};

use super::belief::Belief;
use super::blinks::{BlinkFilter, Verdict};
use super::calibration::Fixation;
use super::engagement::Engagement;
use super::filter::GazeFilter;
use super::fixation::{GazeTrace, TimedDirection};
use super::history::{MEMORY, PastBelief};
use super::looks::{FaceFrame, FaceLook, Gap, ObjectLooks, RobotLook};
use super::{
    Calibration, Event, Eyes, FaceDecision, FaceMeasurement, GazeSample, Liveness, NoPick, Scene,
    Target,
};
use crate::geometry::{Ray, UncertainRay};
use crate::settings::Settings;

/// Whoever is inside a distance limit stays inside until this many times the limit.
const LIMIT_HYSTERESIS: f64 = 1.05;
/// Seconds for which the gaze must rest to be a fixation that calibration learns from.
const FIXATION: f64 = 0.4;
/// That fixation is over once the gaze is this far from it.
const FIXATION_RADIUS_DEG: f64 = 6.0;

#[derive(Default)]
pub struct Person {
    id: String,
    pub position: Point3<f64>,
    pub liveness: Liveness,
    pub engagement: Engagement,
    pub last_seen: f64,
    pub calibration: Calibration,
    pub history: VecDeque<PastBelief>,
    pub robot: RobotLook,
    objects: ObjectLooks,
    gaze: GazeState,
    /// Which of the distance limits they were inside when last seen.
    reported: bool,
    near_robot: bool,
    near_objects: bool,
}

/// What starts afresh when frames stop coming.
#[derive(Default)]
struct GazeState {
    blinks: BlinkFilter,
    filter: GazeFilter,
    /// The last published direction, in the fixed frame, and its sigmas.
    published: Option<(Vector3<f64>, Vector2<f64>)>,
    face_look: FaceLook,
    trace: GazeTrace<GazeSample>,
    /// It is learnt from only when it is over, so that no look pulls its own ray toward a target.
    fixation: Option<CurrentFixation>,
}

struct CurrentFixation {
    since: f64,
    /// In the fixed frame.
    direction: Vector3<f64>,
    evidence: Option<Fixation>,
}

impl Person {
    pub fn new(id: String, calibration: Calibration) -> Self {
        Self { id, calibration, ..Default::default() }
    }

    /// Notes where the face is. Returns false if it is too near or too far to be reported.
    pub fn locate(&mut self, time: f64, face: &FaceMeasurement, settings: &Settings) -> bool {
        let distance = face.distance();
        let slack = limit_factor(self.reported);
        self.reported =
            (settings.min_distance / slack..=settings.max_distance * slack).contains(&distance);
        self.near_robot = distance <= settings.robot_max_distance * limit_factor(self.near_robot);
        self.near_objects =
            distance <= settings.pick_max_face_distance * limit_factor(self.near_objects);
        (self.position, self.last_seen) = (face.origin, time);
        self.liveness = if settings.detect_pictures { face.liveness } else { Liveness::Person };
        self.reported
    }

    /// Decides a picture that stands alone. Also returns what the ray is probably aimed at.
    pub fn in_picture<'a>(
        &self,
        face: FaceMeasurement,
        scene: &'a Scene,
        settings: &Settings,
    ) -> (FaceDecision, Belief<'a>) {
        let ray = face
            .sample(0.0, scene.fixed_from_camera.rotation)
            .map(|sample| self.calibration.correct(&sample));
        let belief = ray.map(|ray| self.belief(&ray, scene, settings)).unwrap_or_default();
        (self.decision(face.eyes, face, ray, &belief, scene), belief)
    }

    /// Moves the looks on by one frame that shows the face.
    pub fn update(
        &mut self,
        now: &FaceFrame,
        face: FaceMeasurement,
        scene: &Scene,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) -> FaceDecision {
        self.engagement.arrive(now, events);
        if self.liveness == Liveness::Picture {
            self.end_looks(now, events);
            let (mut decision, _) = self.in_picture(face, scene, settings);
            decision.no_pick = NoPick::Picture;
            self.engagement.update(now, &mut decision, self.near_robot, scene, settings, events);
            return decision;
        }
        let sample = face.sample(now.time, scene.fixed_from_camera.rotation);
        let (eyes, ray, belief) = match self.gaze.blinks.update(now.time, face.eyes, sample) {
            Verdict::Gaze(samples) => {
                let follow = |sample: GazeSample| {
                    self.follow(
                        now,
                        sample.turned_to(scene.fixed_from_camera.rotation),
                        scene,
                        settings,
                        events,
                    )
                };
                let (ray, belief) =
                    samples.into_iter().map(follow).reduce(|_, later| later).unzip();
                (face.eyes, ray, belief)
            }
            Verdict::Hold { eyes, has_shifted } => {
                if has_shifted {
                    self.objects.restart_dwells();
                }
                self.miss(now, Gap::Blink, settings, events);
                let ray = self.gaze.published.map(|(direction, sigmas_deg)| UncertainRay {
                    origin: face.origin,
                    direction: scene.fixed_from_camera.rotation.inverse() * direction,
                    sideways: face.sideways(),
                    sigmas_deg,
                });
                (eyes, ray, ray.map(|ray| self.belief(&ray, scene, settings)))
            }
            Verdict::NoGaze(eyes) => {
                self.miss(
                    now,
                    if eyes == Eyes::Closed { Gap::Blink } else { Gap::Unseen },
                    settings,
                    events,
                );
                (eyes, None, None)
            }
        };
        let mut decision = self.decision(eyes, face, ray, &belief.unwrap_or_default(), scene);
        decision.looking_at_robot = self.robot.since().is_some();
        decision.target = self.objects.target().map(str::to_owned);
        decision.outcome = self.objects.outcome().cloned();
        decision.looking_at_face = self.gaze.face_look.id().map(str::to_owned);
        decision.fixation_since = self.gaze.fixation.as_ref().map(|fixation| fixation.since);
        decision.blink = self.gaze.blinks.ended.take();
        self.engagement.update(now, &mut decision, self.near_robot, scene, settings, events);
        decision.no_pick = self.why_no_pick(&decision, scene, settings);
        decision
    }

    /// Calibrates and filters one sample, and moves the looks on by it.
    fn follow<'a>(
        &mut self,
        now: &FaceFrame,
        sample: GazeSample,
        scene: &'a Scene,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) -> (UncertainRay, Belief<'a>) {
        self.track_fixation(&sample, scene, settings);
        let (mut ray, turn) =
            (self.calibration.correct(&sample), &scene.fixed_from_camera.rotation);
        let filtered =
            self.gaze.filter.update(sample.time, turn * ray.direction, settings.filter_window);
        ray.direction = turn.inverse() * filtered;
        self.gaze.published = Some((filtered, ray.sigmas_deg));

        let belief = self.belief(&ray, scene, settings);
        let past = PastBelief::of(sample, &belief);
        self.robot.update(now, sample.time, self.robot_probability(&belief), settings, events);
        self.objects.update(now, &past, &belief, &self.history, settings, events);
        self.gaze.face_look.update(sample.time, &belief.faces, settings);
        let old = self.history.partition_point(|old| sample.time - old.sample.time > MEMORY);
        self.history.drain(..old);
        if self.history.back().is_none_or(|last| last.sample.time < sample.time) {
            self.history.push_back(past);
        }
        (ray, belief)
    }

    fn track_fixation(&mut self, sample: &GazeSample, scene: &Scene, settings: &Settings) {
        let direction = sample.fixed_direction();
        let point = TimedDirection::new(sample, direction);
        self.gaze.trace.push(point, *sample, FIXATION);
        let is_over = |fixation: &mut CurrentFixation| {
            fixation.direction.angle(&direction).to_degrees() > FIXATION_RADIUS_DEG
        };
        if let Some(fixation) = self.gaze.fixation.take_if(is_over) {
            fixation.evidence.into_iter().for_each(|evidence| self.calibration.learn(evidence));
            self.gaze.trace = GazeTrace::default();
            self.gaze.trace.push(point, *sample, FIXATION);
        } else if self.gaze.fixation.is_none()
            && let Some(rest) = self.gaze.trace.rest(0.0)
        {
            let direction =
                rest.iter().map(GazeSample::fixed_direction).sum::<Vector3<f64>>().normalize();
            let ray =
                Ray { direction: sample.fixed_from_camera.inverse() * direction, ..sample.ray };
            let things = scene
                .robot
                .iter()
                .chain(self.other_faces(scene))
                .chain(self.objects_in_reach(scene, settings));
            let evidence = Fixation::among(&GazeSample { ray, ..*sample }, things);
            self.gaze.fixation = Some(CurrentFixation { since: rest[0].time, direction, evidence });
        }
        if !settings.automatic_calibration {
            self.calibration.forget_fixations();
        }
    }

    fn objects_in_reach<'a>(
        &self,
        scene: &'a Scene,
        settings: &Settings,
    ) -> impl Iterator<Item = &'a Target> {
        scene.targets.objects().filter(move |target| {
            let limit = settings.pick_max_distance
                * limit_factor(self.objects.target() == Some(&target.name));
            self.near_objects && (target.centre() - self.position).norm() <= limit
        })
    }

    fn belief<'a>(&self, ray: &UncertainRay, scene: &'a Scene, settings: &Settings) -> Belief<'a> {
        Belief::new(
            ray,
            &scene.robot,
            self.other_faces(scene),
            self.objects_in_reach(scene, settings),
            scene.targets.surfaces(),
        )
    }

    fn other_faces<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = &'a Target> {
        scene.faces.iter().filter(|face| face.name != self.id)
    }

    fn robot_probability(&self, belief: &Belief) -> f64 {
        if self.near_robot { belief.robot() } else { 0.0 }
    }

    /// The parts of a decision that need no dwell.
    fn decision(
        &self,
        eyes: Eyes,
        measured: FaceMeasurement,
        ray: Option<UncertainRay>,
        belief: &Belief,
        scene: &Scene,
    ) -> FaceDecision {
        let robot_probability = self.robot_probability(belief);
        FaceDecision {
            measured,
            eyes,
            liveness: self.liveness,
            ray,
            gaze_point: ray.and_then(|ray| scene.gaze_point(&ray)),
            calibrated: !self.calibration.looks().is_empty(),
            robot_probability,
            robot_part: belief
                .parts
                .first()
                .filter(|_| self.near_robot)
                .map(|(part, _)| part.name.clone()),
            target_probabilities: belief
                .objects
                .iter()
                .map(|(target, p)| (target.name.clone(), *p))
                .collect(),
            nothing_probability: 1.0 - (robot_probability + belief.any_object()),
            ..Default::default()
        }
    }

    fn why_no_pick(&self, face: &FaceDecision, scene: &Scene, settings: &Settings) -> NoPick {
        match face.eyes {
            _ if scene.targets.objects().next().is_none() => NoPick::NoTargets,
            _ if !self.near_objects => NoPick::FaceTooFar,
            _ if self.objects_in_reach(scene, settings).next().is_none() => NoPick::TargetsTooFar,
            Eyes::Closed => NoPick::EyesClosed,
            Eyes::Hidden => NoPick::EyesHidden,
            _ if self.gaze.fixation.is_none() || !self.objects.is_idle() => NoPick::NoRest,
            _ if face.looking_at_robot => NoPick::AtRobot,
            _ => NoPick::AtNoTarget,
        }
    }

    /// Moves the looks on by one frame that shows no gaze.
    fn miss(&mut self, now: &FaceFrame, gap: Gap, settings: &Settings, events: &mut Vec<Event>) {
        self.robot.miss(now, now.time, gap, settings, events);
        self.objects.miss(now, gap, settings, events);
        self.gaze.face_look.miss(now.time, gap, settings);
    }

    /// Moves everything on by one frame that does not show the face.
    pub fn absent(&mut self, now: &FaceFrame, settings: &Settings, events: &mut Vec<Event>) {
        self.miss(now, Gap::Unseen, settings, events);
        self.engagement.release(now, settings, events);
        if self.engagement.is_overdue(now.time, settings) {
            self.leave(now, events);
        }
    }

    pub fn leave(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        self.end_looks(now, events);
        self.engagement.leave(now, events);
    }

    fn end_looks(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        self.robot.end(now, events);
        self.objects.end(now, events);
        self.gaze = GazeState::default();
    }

    pub fn is_forgotten(&self, time: f64) -> bool {
        time - self.last_seen > MEMORY && !self.engagement.is_present()
    }
}

fn limit_factor(is_inside: bool) -> f64 {
    if is_inside { LIMIT_HYSTERESIS } else { 1.0 }
}
