//! Tests that run the program as a user would. One binary, so that it is linked once.

mod support;

mod aarch64;

mod bench;

mod binaries;

mod count;

mod cpu;

mod embedded;

#[cfg(unix)]
mod files;
mod formats;

mod layers;

mod listings;

mod native;

mod passes;

#[cfg(target_os = "linux")]
mod projects;

mod reports;

mod runs;
mod stats;

mod toolchain;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod why;
mod wine;
