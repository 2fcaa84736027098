//! Safe wrappers around the kernel's interfaces. All of the counter's `unsafe` is in this folder.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[allow(unsafe_code)]
mod filter;
#[allow(unsafe_code)]
mod launch;
#[allow(unsafe_code)]
mod shared;
#[allow(unsafe_code)]
mod signals;
#[allow(unsafe_code)]
mod tracee;

pub use filter::TRAP_MARK;
pub use launch::{NO_SECCOMP, launch};
pub use shared::Shared;
pub use signals::{Inbox, SignalInfo, die_by, signal_name};
pub use tracee::{Registers, Resume, Stop, Tracee, may_trace_any, register};
