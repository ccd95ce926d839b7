//! Attention on made-up rays. These tests need no pictures, no ROS and none of the Cargo features.

mod calibration;
mod looks;
mod placement;
mod planner;
mod stage;
