//! Samples and counts the processes that a closure starts.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mappings;
mod sampled;

#[cfg(target_os = "linux")]
pub use linux::{count, processor_seconds, sample};
#[cfg(not(target_os = "linux"))]
pub use other::{count, processor_seconds, sample};
pub use sampled::{Sample, Sampled, Spot};

#[cfg(not(target_os = "linux"))]
mod other {
    use crate::bench::samples::Counters;

    pub fn sample<T>(_period: f64, _run: impl FnOnce() -> T) -> anyhow::Result<(T, super::Sampled)> {
        anyhow::bail!("sampling needs Linux")
    }

    pub fn count<T>(run: impl FnOnce() -> T) -> (T, Option<Counters>) {
        (run(), None)
    }

    pub fn processor_seconds() -> Option<[f64; 2]> {
        None
    }
}
