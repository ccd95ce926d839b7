//! What r2r lacks or gets wrong: actions, parameter services, arguments, `/rosout` and QoS that
//! follows the publishers. Nothing here knows of gaze.

pub mod action_server;
pub mod arguments;
pub mod geometry;
mod goals;
pub mod log;
pub mod parameter_services;
pub mod requests;
pub mod shared;
pub mod stamp;
pub mod subscription;
