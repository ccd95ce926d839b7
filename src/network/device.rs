//! Which processor runs the network.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};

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

impl fmt::Display for DeviceChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Cpu => out.write_str("cpu"),
            Self::Cuda(index) => write!(out, "cuda:{index}"),
        }
    }
}

impl DeviceChoice {
    /// The device that is meant, if it is there.
    pub fn resolve(self) -> Result<Self> {
        #[cfg(feature = "torch")]
        let (count, finder) = (tch::Cuda::device_count() as usize, "libtorch");
        #[cfg(not(feature = "torch"))]
        let (count, finder) = (0, "a build without a CUDA libtorch");
        if let Self::Cuda(index) = self {
            ensure!(
                (0..count).contains(&index),
                "device {self} was asked for, but {finder} finds {count} CUDA devices"
            );
        }
        Ok(match self {
            Self::Auto if count == 0 => Self::Cpu,
            Self::Auto => Self::Cuda(0),
            given => given,
        })
    }

    #[cfg(feature = "torch")]
    pub fn in_torch(self) -> Result<tch::Device> {
        Ok(if let Self::Cuda(index) = self.resolve()? {
            tch::Device::Cuda(index)
        } else {
            tch::Device::Cpu
        })
    }
}
