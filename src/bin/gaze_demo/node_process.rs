//! The `gaze_node` that the demo starts, and that never outlives it.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

pub struct NodeProcess(Child);

impl NodeProcess {
    pub fn start(namespace: &str, targets: Option<&Path>) -> Result<Self> {
        let executable = std::env::current_exe()?.with_file_name("gaze_node");
        let mut command = Command::new(&executable);
        // Its own process group: Ctrl-C stops the demo, which then stops the node.
        command.process_group(0).args(["--ros-args", "-r", &format!("__ns:={namespace}")]);
        if let Some(path) = targets {
            // Values are YAML, of which a JSON string is the safe form.
            command.args(["-p", &format!("targets_file:={}", serde_json::to_string(path)?)]);
        }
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
