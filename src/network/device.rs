//! Which processor runs the network.

use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use tch::{Cuda, Device};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl FromStr for DeviceChoice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix("cuda:").map(str::parse)) {
            ("auto", _) => Self::Auto,
            ("cpu", _) => Self::Cpu,
            ("cuda", _) => Self::Cuda(0),
            (_, Some(Ok(index))) => Self::Cuda(index),
            _ => bail!("device is {text:?}, but must be auto, cpu, cuda or cuda:N"),
        })
    }
}

impl DeviceChoice {
    pub fn resolve(self) -> Result<Device> {
        Ok(match self {
            Self::Auto => Device::cuda_if_available(),
            Self::Cpu => Device::Cpu,
            Self::Cuda(index) => {
                let count = Cuda::device_count();
                ensure!(
                    (index as i64) < count,
                    "device cuda:{index} was asked for, but libtorch finds {count} CUDA devices"
                );
                Device::Cuda(index)
            }
        })
    }
}

/// As the parameter `device` would name it.
pub fn device_name(device: Device) -> String {
    if let Device::Cuda(index) = device { format!("cuda:{index}") } else { "cpu".to_owned() }
}
