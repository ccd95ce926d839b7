//! Attention on made-up rays. These tests need no pictures, no ROS and none of the Cargo features.

mod blinks;
mod calibration;
mod detections;
mod lobby;
mod looks;
mod placement;
mod planner;
mod stage;
mod surfaces;
mod unasked_looks;
