//! Finds the processor that the parameter `device` asks for.

use anyhow::{Result, ensure};

use crate::settings::DeviceChoice;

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
