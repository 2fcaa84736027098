//! Source positions and inline stacks, whatever form the debug information has.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use bstr::ByteSlice;
use md5::Md5;
use sha2::{Digest, Sha256};

/// A position in a function, which may have been inlined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The display name.
    pub function: Arc<str>,
    /// Joined with its directory, without `.` and `..`. Empty if unknown.
    pub file: Arc<str>,
    /// Zero if the compiler gave the instruction no line; likewise `column`.
    pub line: u32,
    pub column: u32,
}

/// Of a source file, as the compiler read it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Checksum {
    Md5([u8; 16]),
    Sha256([u8; 32]),
}

impl Checksum {
    /// A checkout on another system may have changed the ends of lines.
    pub fn fits(&self, text: &[u8]) -> bool {
        let fits = |text: &[u8]| match self {
            Checksum::Md5(sum) => Md5::digest(text) == *sum,
            Checksum::Sha256(sum) => Sha256::digest(text) == *sum,
        };
        let unix = || text.replace("\r\n", "\n");
        fits(text) || fits(&unix()) || fits(&unix().replace("\n", "\r\n"))
    }
}

/// One form of debug information. It is asked at every instruction of every loop, from many threads.
pub trait Source: Sync + Send {
    /// `outermost` is the display name of the function's symbol, which says more than debug information may.
    fn frames(&self, address: u64, outermost: Option<&str>) -> Vec<Frame>;
    fn never_returns(&self, address: u64, callee: &str) -> bool;
    fn checksum(&self, _address: u64, _file: &str) -> Option<Checksum> {
        None
    }
    fn problems(&self) -> Vec<String>;
    /// For each unit, a line that `Producer::parse` reads, and its bytes of code.
    fn producers(&self) -> Vec<(String, u64)>;
}

/// What a source has found to be missing or unreadable.
#[derive(Default)]
pub struct Problems(Mutex<BTreeSet<String>>);

impl Problems {
    pub fn or_note<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.0.lock().expect("no holder panics").insert(format!("{error:#}"));
            T::default()
        })
    }

    pub fn list(&self) -> Vec<String> {
        self.0.lock().expect("no holder panics").iter().cloned().collect()
    }
}
