//! A tree of coordinate frames over time, as tf describes it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Isometry3;

/// Seconds of each link that are kept, as in tf2.
const KEPT: f64 = 10.0;
/// A link holds for this many seconds before its first sample and after its last.
const HELD: f64 = 2.0;
/// Past its last sample a link keeps moving for two intervals, and at most this many seconds.
/// Farther than this from any sample, it is stale.
const EXTRAPOLATED: f64 = 0.15;
/// A link that nobody has sent for this long is dropped, since people's frames come and go.
const ABANDONED: Duration = Duration::from_secs(60);
const MAX_FRAMES: usize = 20_000;
const MAX_SAMPLES: usize = 20_000;
const MAX_DEPTH: usize = 1000;

struct Link {
    parent: String,
    is_static: bool,
    received: Instant,
    /// Times, rising, and `parent_from_child`.
    samples: VecDeque<(f64, Isometry3<f64>)>,
}

#[derive(Default)]
pub struct TfTree {
    /// By their child frames.
    links: HashMap<String, Link>,
    /// The parent and child of each link that was out of date when it was last asked for.
    stale: Mutex<BTreeSet<(String, String)>>,
}

impl TfTree {
    /// A `time` of `None` makes the link static.
    pub fn insert(
        &mut self,
        parent: &str,
        child: &str,
        time: Option<f64>,
        parent_from_child: Isometry3<f64>,
    ) -> Result<()> {
        let (parent, child) = (bare(parent), bare(child));
        ensure!(
            !parent.is_empty() && parent != child,
            "{child:?} has itself or nothing as its parent"
        );
        let finite = parent_from_child.to_matrix().iter().all(|value| value.is_finite());
        ensure!(finite, "the transform from {parent:?} to {child:?} is not a number");
        let (is_static, time) = (time.is_none(), time.unwrap_or_default());
        let received = Instant::now();
        if !self.links.contains_key(child) {
            if self.links.len().is_multiple_of(16) {
                self.links.retain(|_, link| link.is_static || received - link.received < ABANDONED);
            }
            ensure!(self.links.len() < MAX_FRAMES, "there are more than {MAX_FRAMES} frames");
        }
        // A recording or a simulation has started again.
        let restarted = self.is_far_back(child, time);
        let fresh =
            || Link { parent: parent.to_owned(), is_static, received, samples: VecDeque::new() };
        let link = self.links.entry(child.to_owned()).or_insert_with(fresh);
        if is_static || link.is_static || link.parent != parent || restarted {
            *link = fresh();
        }
        link.received = received;
        match link.samples.binary_search_by(|(then, _)| then.total_cmp(&time)) {
            Ok(same) => link.samples[same].1 = parent_from_child,
            Err(place) => link.samples.insert(place, (time, parent_from_child)),
        }
        while link.samples.len() > MAX_SAMPLES || link.samples[0].0 < time - KEPT {
            link.samples.pop_front();
        }
        Ok(())
    }

    /// Whether a transform is so much older than its link's newest that it would restart the link.
    pub fn is_far_back(&self, child: &str, time: f64) -> bool {
        self.links.get(bare(child)).is_some_and(|link| time < link.last_time() - HELD)
    }

    /// `to_from_from` at a time, or with `None` from each link's newest sample.
    pub fn lookup(&self, to: &str, from: &str, time: Option<f64>) -> Result<Isometry3<f64>> {
        let [mut above_to, mut above_from] = [self.lineage(bare(to))?, self.lineage(bare(from))?];
        ensure!(above_to.last() == above_from.last(), "tf does not connect {from:?} with {to:?}");
        // Links above the nearest common frame do not matter, even if they are stale.
        while !above_to.is_empty() && above_to.last() == above_from.last() {
            above_to.pop();
            above_from.pop();
        }
        let common_from = |lineage: Vec<&str>| {
            let mut links = lineage.into_iter().map(|frame| self.parent_from(frame, time));
            links.try_fold(Isometry3::identity(), |below, link| link.map(|link| link * below))
        };
        Ok(common_from(above_to)?.inv_mul(&common_from(above_from)?))
    }

    /// The frame that stands still while a camera moves: the `odom` above it, which unlike `map`
    /// never jumps. Without one, the highest frame that tf can place the camera in at that time.
    pub fn still_frame<'a>(&'a self, camera: &'a str, time: Option<f64>) -> &'a str {
        let lineage = self.lineage(bare(camera)).unwrap_or_default();
        let is_odom = |frame: &str| frame.rsplit('/').next() == Some("odom");
        let leads_on = |frame: &str| {
            !is_odom(frame)
                && self.links.contains_key(frame)
                && self.parent_from(frame, time).is_ok()
        };
        lineage.into_iter().find(|frame| !leads_on(frame)).unwrap_or(camera)
    }

    /// The lowest frame that is at or above both.
    pub fn common_frame<'a>(&'a self, one: &'a str, other: &'a str) -> Result<&'a str> {
        let above_other = self.lineage(bare(other))?;
        let common = self.lineage(bare(one))?.into_iter().find(|frame| above_other.contains(frame));
        common.with_context(|| format!("tf does not connect {other:?} with {one:?}"))
    }

    /// A warning for each link that has been asked for, since the last call, while out of date.
    pub fn take_warnings(&self) -> impl Iterator<Item = String> {
        std::mem::take(&mut *self.stale()).into_iter().map(|(parent, child)| {
            format!(
                "tf from {parent:?} to {child:?} is out of date: no transform is within \
                 {EXTRAPOLATED} s of the stamp, so positions are wrong while it moves"
            )
        })
    }

    fn stale(&self) -> MutexGuard<'_, BTreeSet<(String, String)>> {
        self.stale.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every look-up goes through here, so that none can use a stale link without a warning.
    fn parent_from(&self, child: &str, time: Option<f64>) -> Result<Isometry3<f64>> {
        let link = &self.links[child];
        if time.is_some_and(|time| link.is_stale_at(time)) {
            self.stale().insert((link.parent.clone(), child.to_owned()));
        }
        link.at(child, time)
    }

    /// A frame and all above it, up to the root.
    fn lineage<'a>(&'a self, frame: &'a str) -> Result<Vec<&'a str>> {
        let parent = |frame: &&str| self.links.get(*frame).map(|link| link.parent.as_str());
        let frames: Vec<_> = std::iter::successors(Some(frame), parent).take(MAX_DEPTH).collect();
        ensure!(frames.len() < MAX_DEPTH, "tf has a loop above {frame:?}");
        Ok(frames)
    }
}

impl Link {
    fn last_time(&self) -> f64 {
        self.samples.back().map_or(f64::MIN, |(time, _)| *time)
    }

    fn is_stale_at(&self, time: f64) -> bool {
        let next = self.samples.partition_point(|(then, _)| *then < time - EXTRAPOLATED);
        !self.is_static
            && self.samples.get(next).is_none_or(|(then, _)| *then > time + EXTRAPOLATED)
    }

    fn at(&self, child: &str, time: Option<f64>) -> Result<Isometry3<f64>> {
        let last = self.samples.len() - 1;
        let Some(time) = time.filter(|_| !self.is_static) else { return Ok(self.samples[last].1) };
        if !(self.samples[0].0 - HELD..=self.last_time() + HELD).contains(&time) {
            bail!(
                "tf has nothing from {:?} to {child:?} within {HELD} s of the stamp",
                self.parent
            );
        }
        let next = self.samples.partition_point(|(then, _)| *then < time).min(last);
        let ((start, from), (end, to)) =
            (&self.samples[next.saturating_sub(1)], &self.samples[next]);
        // A publisher that has fallen silent has more likely stopped moving than gone on.
        if next == 0 || time > end + (2.0 * (end - start)).min(EXTRAPOLATED) {
            return Ok(*to);
        }
        Ok(from.try_lerp_slerp(to, (time - start) / (end - start), 1e-9).unwrap_or(*to))
    }
}

/// tf2 ignores a leading slash.
fn bare(frame: &str) -> &str {
    frame.strip_prefix('/').unwrap_or(frame)
}

#[cfg(test)]
mod tests {
    use nalgebra::Vector3;
    use rand::prelude::*;

    use super::*;

    fn assert_near(a: Isometry3<f64>, b: Isometry3<f64>) {
        assert!((a.to_matrix() - b.to_matrix()).norm() < 1e-6, "{a} is not {b}");
    }

    #[test]
    fn any_two_frames_of_any_tree_are_joined() {
        let mut random = StdRng::seed_from_u64(5);
        let (mut tree, mut in_root) = (TfTree::default(), vec![Isometry3::identity()]);
        for child in 1..30 {
            let parent = random.random_range(0..child);
            let mut vector = || Vector3::from_fn(|_, _| random.random_range(-1.0..1.0));
            let link = Isometry3::new(vector(), vector());
            let time = (child % 2 == 0).then_some(7.0);
            tree.insert(&format!("/{parent}"), &child.to_string(), time, link).unwrap();
            in_root.push(in_root[parent] * link);
        }
        for (a, b) in (0..30).flat_map(|a| (0..30).map(move |b| (a, b))) {
            let found = tree.lookup(&a.to_string(), &b.to_string(), Some(7.5)).unwrap();
            assert_near(found, in_root[a].inverse() * in_root[b]);
        }
    }

    #[test]
    fn a_transform_with_itself_or_nothing_as_its_parent_leaves_the_good_link() {
        let (mut tree, good) = (TfTree::default(), Isometry3::translation(1.0, 0.0, 0.0));
        tree.insert("base", "head", None, good).unwrap();
        for parent in ["", "/", "head", "/head"] {
            assert!(tree.insert(parent, "head", None, Isometry3::identity()).is_err());
        }
        assert_near(tree.lookup("base", "head", None).unwrap(), good);
    }

    #[test]
    fn a_link_is_stale_before_between_and_after_its_samples() {
        let mut tree = TfTree::default();
        tree.insert("base", "head", None, Isometry3::identity()).unwrap();
        for time in [50.0, 50.25, 52.0] {
            tree.insert("odom", "base", Some(time), Isometry3::identity()).unwrap();
        }
        for (time, warnings) in [(49.0, 1), (49.9, 0), (50.12, 0), (51.0, 1), (52.1, 0), (53.0, 1)]
        {
            tree.lookup("odom", "head", Some(time)).unwrap();
            assert_eq!(tree.take_warnings().count(), warnings, "{time}");
        }
        assert_eq!(tree.still_frame("head", Some(60.0)), "base");
        assert!(tree.take_warnings().any(|text| text.contains(r#""odom" to "base""#)));
    }

    #[test]
    fn a_link_is_interpolated_then_held_and_then_missed() {
        let turned = |time: f64| Isometry3::new(Vector3::x() * time, Vector3::z() * time);
        let mut tree = TfTree::default();
        for time in [0.0, 0.2, 0.1, 0.3] {
            tree.insert("base", "head", Some(50.0 + time), turned(time)).unwrap();
        }
        for (asked, given) in [(-1.0, 0.0), (0.13, 0.13), (0.35, 0.35), (1.0, 0.3)] {
            assert_near(tree.lookup("base", "head", Some(50.0 + asked)).unwrap(), turned(given));
        }
        assert_near(tree.lookup("base", "head", None).unwrap(), turned(0.3));
        let error =
            |tree: &TfTree, to, time| tree.lookup(to, "head", Some(time)).unwrap_err().to_string();
        assert!(error(&tree, "base", 53.0).contains("within 2 s"));
        assert!(error(&tree, "map", 50.0).contains("does not connect"));

        tree.insert("base", "head", Some(1.0), turned(1.0)).unwrap();
        assert_near(tree.lookup("base", "head", None).unwrap(), turned(1.0));
        assert!(tree.insert("base", "head", Some(1.1), turned(f64::NAN)).is_err());
        tree.insert("head", "base", None, turned(0.0)).unwrap();
        assert!(error(&tree, "base", 1.0).contains("loop"));
    }
}
