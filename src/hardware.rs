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
            Self::Cuda => open_gpu().map_err(|cause| {
                Error::Input(format!(
                    "cannot use a GPU: {cause}\nSee that `nvidia-smi` lists one and that \
                     CUDA_VISIBLE_DEVICES does not hide it, or use `--device cpu`"
                ))
            }),
        }
    }
}

fn open_gpu() -> Result<Device, Box<dyn std::error::Error>> {
    // Without a stream of its own, candle's work would be ordered only within each thread.
    let device = Device::new_cuda_with_stream(0)?;
    #[cfg(feature = "cuda")]
    #[allow(unsafe_code)]
    // SAFETY: this device's tensors meet only its one stream, so they need no events to order
    // them. The pool's attribute is a u64.
    unsafe {
        use candle_core::cuda::cudarc::driver::{result, sys};

        let gpu = device.as_cuda_device()?;
        gpu.disable_event_tracking();
        // By default the pool gives its memory back whenever the host reads a result.
        let pool = result::device::get_mem_pool(gpu.cuda_stream().context().cu_device())?;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        let mut all = u64::MAX;
        result::mem_pool::set_attribute(pool, threshold, (&raw mut all).cast())?;
    }
    Ok(device)
}

/// Does both, at once on the CPU. A GPU's cuBLAS handle takes work from one thread at a time.
pub(crate) fn both<A: Send, B: Send>(
    device: &Device,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if device.is_cpu() { rayon::join(first, second) } else { (first(), second()) }
}
