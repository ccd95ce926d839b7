//! Which other face one face looks at. It has the dwell and the release of a look at the robot.

use super::{ENTER, Gap, Look, STAY};
use crate::attention::Target;
use crate::settings::Settings;

#[derive(Default)]
pub struct FaceLook(Option<(String, Look)>);

impl FaceLook {
    /// `faces` have their probabilities, likeliest first.
    pub fn update(&mut self, time: f64, faces: &[(&Target, f64)], settings: &Settings) {
        let is_current = |name: &String| self.0.as_ref().is_some_and(|(id, _)| id == name);
        let shown = faces
            .first()
            .filter(|(face, p)| *p > if is_current(&face.name) { STAY } else { ENTER });
        if shown.is_none_or(|(face, _)| !is_current(&face.name)) {
            self.miss(time, Gap::Elsewhere, settings);
        }
        let Some((face, probability)) = shown else { return };
        let (id, look) = self.0.get_or_insert_with(|| (face.name.clone(), Look::new(time)));
        if *id == face.name {
            look.confirm(time, *probability);
            look.started |= look.has_lasted(settings.robot_dwell);
        }
    }

    pub fn miss(&mut self, time: f64, gap: Gap, settings: &Settings) {
        self.0.take_if(|(_, look)| look.miss(time, gap, settings.robot_release));
    }

    pub fn id(&self) -> Option<&str> {
        self.0.as_ref().filter(|(_, look)| look.started).map(|(id, _)| id.as_str())
    }
}
