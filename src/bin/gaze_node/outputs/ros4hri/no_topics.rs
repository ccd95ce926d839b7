//! What stands in for the topics in a build without `hri_msgs`.

use anyhow::Result;
use prap_gaze::pipeline::ProcessedImage;
use r2r::Node;

use crate::outputs::CameraResults;

pub struct Topics;

impl Topics {
    pub const LISTS: usize = 0;
    pub const STATE: &str = "tf frames only: built without hri_msgs";

    pub fn advertise(_: &mut Node, _: &str) -> Result<Self> {
        crate::ros::log::info(
            "hri_msgs was not there at build time, so /humans/faces is not published",
        );
        Ok(Self)
    }

    pub fn withdraw(self, _: &mut Node, _: bool) -> Result<()> {
        Ok(())
    }

    pub fn advertise_faces(&mut self, _: &mut Node) -> Result<()> {
        Ok(())
    }

    pub fn publish(
        &mut self,
        _: &[CameraResults],
        _: CameraResults,
        _: Option<&ProcessedImage>,
    ) -> Result<()> {
        Ok(())
    }
}
