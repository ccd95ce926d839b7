//! The `gaze_node` that the demo starts, and that never outlives it.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use prap_gaze::support::assets;
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, getpid, getppid, kill_process, set_parent_process_death_signal,
};

pub struct NodeProcess(Child);

impl NodeProcess {
    pub fn start(namespace: &str, targets: Option<&Path>) -> Result<Self> {
        let executable = assets::node_executable()?;
        let mut command = Command::new(&executable);
        // Its own process group: Ctrl-C stops the demo, which then stops the node.
        command.process_group(0).args(["--ros-args", "-r", &format!("__ns:={namespace}")]);
        if let Some(path) = targets {
            // Values are YAML, of which a JSON string is the safe form.
            command.args(["-p", &format!("targets_file:={}", serde_json::to_string(path)?)]);
        }
        // The kernel stops the node if the demo dies without doing so, as on SIGHUP or SIGKILL.
        let demo = getpid();
        let end_with_demo = move || {
            set_parent_process_death_signal(Some(Signal::TERM))?;
            if getppid() == Some(demo) { Ok(()) } else { Err(Errno::SRCH.into()) }
        };
        // SAFETY: between fork and exec it makes two system calls and allocates nothing.
        unsafe { command.pre_exec(end_with_demo) };
        command.spawn().map(Self).with_context(|| format!("cannot start {}", executable.display()))
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.0.try_wait()?.is_none())
    }

    pub fn interrupt(&self) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.0), Signal::INT)?)
    }
}

impl Drop for NodeProcess {
    fn drop(&mut self) {
        // Asked first, because a killed node can leave Fast DDS's shared memory locked for its peers.
        let asked = Instant::now();
        if self.is_running().unwrap_or(false) && self.interrupt().is_ok() {
            while self.is_running().unwrap_or(false) && asked.elapsed() < Duration::from_secs(3) {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        // Fails only if it has already stopped.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
