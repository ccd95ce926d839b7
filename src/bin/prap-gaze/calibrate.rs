//! `prap-gaze calibrate`.

use anyhow::{Result, ensure};
use prap_gaze::attention::{Calibration, CalibrationLook};
use prap_gaze::io::CalibrationStore;

use crate::looks::{Looks, Wanted};
use crate::overwriting::refuse_overwriting;
use crate::source::Source;

#[derive(clap::Args)]
pub struct Calibrate {
    /// The name to save the calibration under, in calibration_dir
    name: String,
    /// Replace a calibration of the same name
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    looks: Looks,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        let settings = self.looks.options.settings()?;
        let (wanted, mut source) = self.looks.open()?;
        let store = CalibrationStore::new(&settings)?;
        let inputs = self.looks.files_read(&wanted, &settings);
        refuse_overwriting([store.path(&self.name)?].iter(), inputs.iter())?;

        let mut looks = Vec::new();
        for wanted in &wanted {
            let about = wanted.about();
            match self.measure(wanted, &mut source, store.weights) {
                Ok(look) => looks.push((about, look)),
                Err(error) => eprintln!("refused: {about}: {error:#}"),
            }
        }
        // Smallest miss first: each look is checked against those that were taken before it.
        looks.sort_by(|a, b| a.1.miss_deg().total_cmp(&b.1.miss_deg()));
        let mut calibration = Calibration::default();
        for (about, look) in looks {
            match calibration.with(look) {
                Ok(better) => {
                    eprintln!("taken: {about}, {:.1}° off", look.miss_deg());
                    calibration = better;
                }
                Err(error) => eprintln!("refused: {about}: {error:#}"),
            }
        }
        let path = store.save(&self.name, &calibration, self.overwrite)?;
        let taken = calibration.looks().len();
        eprintln!("wrote {} with {taken} of {} looks", path.display(), wanted.len());
        ensure!(taken == wanted.len(), "{} of the looks failed", wanted.len() - taken);
        Ok(())
    }

    fn measure(
        &self,
        wanted: &Wanted,
        source: &mut Source,
        weights: u32,
    ) -> Result<CalibrationLook> {
        let mut frames = Vec::new();
        self.looks.each_frame(wanted, source, |time, face, _| {
            frames.push(face.sample(time, Default::default()).map(|sample| (sample, wanted.point)));
            Ok(())
        })?;
        CalibrationLook::from_frames(&frames, weights)
    }
}
