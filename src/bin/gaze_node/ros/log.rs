//! The node's log, on the console and on `/rosout`, and the problems that it has at present.

use std::ffi::CString;
use std::sync::{LazyLock, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use r2r::rcl_interfaces::msg::Log;
use r2r::{Clock, Node, Publisher, QosProfile};

use super::shared::Shared;

/// A problem is logged again after this long without it, or after this many other problems.
const REMEMBERED: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 64;
/// A problem stays on `/diagnostics` this long after it was last seen.
const PRESENT: Duration = Duration::from_secs(3);
/// The most problems that are logged within [`PRESENT`].
const MAX_LOGGED: usize = 16;

#[derive(Default)]
struct Logger {
    name: Option<String>,
    rosout: Option<Publisher<Log>>,
    /// The newest last.
    problems: Vec<Problem>,
}

struct Problem {
    text: String,
    seen: Instant,
    logged: Option<Instant>,
}

fn logger() -> MutexGuard<'static, Logger> {
    static LOGGER: LazyLock<Shared<Logger>> = LazyLock::new(Shared::default);
    LOGGER.lock()
}

pub fn attach(node: &mut Node) -> Result<()> {
    logger().name = Some(node.logger().to_owned());
    // Up to Iron, rcl gives every node a publisher. Since then that is left to the client library.
    let is_ours = !matches!(option_env!("ROS_DISTRO"), Some("humble" | "iron"));
    // SAFETY: it reads a flag.
    if is_ours && unsafe { r2r_rcl::rcl_logging_rosout_enabled() } {
        // rcl's own settings for the topic.
        let qos = QosProfile::default()
            .keep_last(1000)
            .transient_local()
            .lifespan(Duration::from_secs(10));
        let rosout = node.create_publisher("/rosout", qos)?;
        logger().rosout = Some(rosout);
    }
    Ok(())
}

pub fn info(text: &str) {
    logger().write(Log::INFO as u8, text);
}

pub fn fatal(text: &str) {
    logger().write(Log::FATAL as u8, text);
}

/// Logs a warning once, and keeps it on `/diagnostics` for as long as the calls continue.
pub fn problem(text: String) {
    let (mut logger, seen) = (logger(), Instant::now());
    let problems = &mut logger.problems;
    problems.retain(|problem| seen - problem.seen < REMEMBERED);
    let known = problems.iter().position(|problem| problem.text == text);
    let mut logged = known.and_then(|index| problems.remove(index).logged);
    let lately =
        problems.iter().filter(|problem| problem.logged.is_some_and(|then| seen - then < PRESENT));
    if logged.is_none() && lately.count() < MAX_LOGGED {
        logged = Some(seen);
        logger.write(Log::WARN as u8, &text);
    }
    let problems = &mut logger.problems;
    if problems.len() >= MAX_REMEMBERED {
        problems.remove(problems.iter().position(|problem| problem.logged.is_none()).unwrap_or(0));
    }
    problems.push(Problem { text, seen, logged });
}

pub fn present_problems() -> Vec<String> {
    let logger = logger();
    let present = logger.problems.iter().filter(|problem| problem.seen.elapsed() < PRESENT);
    present.map(|problem| problem.text.clone()).collect()
}

impl Logger {
    fn write(&self, level: u8, text: &str) {
        let (name, text) = (self.name.as_deref().unwrap_or("gaze_node"), text.replace('\0', "\\0"));
        match level {
            level if level == Log::INFO as u8 => r2r::log_info!(name, "{text}"),
            level if level == Log::WARN as u8 => r2r::log_warn!(name, "{text}"),
            _ => r2r::log_fatal!(name, "{text}"),
        }
        let c_name = CString::new(name).unwrap_or_default();
        // SAFETY: the name is a C string that outlives the call.
        let wanted = unsafe {
            r2r_rcl::rcutils_logging_logger_is_enabled_for(c_name.as_ptr(), level.into())
        };
        if let Some(rosout) = self.rosout.as_ref().filter(|_| wanted) {
            let stamp =
                Clock::to_builtin_time(&SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
            // A failure could only be reported here.
            let _ = rosout.publish(&Log {
                stamp,
                level,
                name: name.into(),
                msg: text,
                ..Default::default()
            });
        }
    }
}
