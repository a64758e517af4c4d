//! What a run computes on.

use candle_core::Device;

use crate::{Error, Result};

/// Where the networks and the dual learn. Physics always runs on the CPU.
///
/// It is no setting: a run that began on one goes on, and is evaluated, on the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Hardware {
    /// The CPU
    #[default]
    Cpu,
    /// The first GPU in CUDA_VISIBLE_DEVICES
    Cuda,
}

impl Hardware {
    /// Refuses what this build could use on no machine.
    pub fn check_built(self) -> Result<()> {
        if self == Self::Cuda && !cfg!(feature = "cuda") {
            return Err(Error::Input(
                "this sbeed was built without CUDA. Install the CUDA toolkit and run \
                 `cargo install --path . --locked --features cuda`, or use `--device cpu`"
                    .to_owned(),
            ));
        }
        Ok(())
    }

    /// A device for one solver. Solvers that run side by side need one each.
    pub fn open(self) -> Result<Device> {
        self.check_built()?;
        match self {
            Self::Cpu => Ok(Device::Cpu),
            // Without a stream of its own, candle's work would be ordered only within each thread.
            Self::Cuda => Device::new_cuda_with_stream(0).map_err(|cause| {
                Error::Input(format!(
                    "cannot use a GPU: {cause}\nSee that `nvidia-smi` lists one and that \
                     CUDA_VISIBLE_DEVICES does not hide it, or use `--device cpu`"
                ))
            }),
        }
    }
}

/// Does both, at once on the CPU. A GPU's cuBLAS handle takes work from one thread at a time.
pub(crate) fn both<A: Send, B: Send>(
    device: &Device,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if device.is_cpu() { rayon::join(first, second) } else { (first(), second()) }
}
