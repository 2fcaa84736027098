//! What a counts file holds only if it was asked for. Each section has a name, and a reader skips those that it does not
//! know, so adding one makes no new version of the format.

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Counts;
use crate::simulate::Sampled;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sections {
    pub simulation: Option<Simulation>,
    /// For each process.
    pub paths: Option<Vec<Vec<Path>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Simulation {
    /// The name of the CPU model.
    pub cpu: String,
    /// For each process, the blocks that were simulated, as indices into `Counts::blocks`.
    pub processes: Vec<Vec<(usize, Sampled)>>,
}

/// An acyclic path through one function, and how often it ran from its start to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// Indices into `Counts::blocks`; in a `CountedFunction`, into its own.
    pub blocks: Vec<usize>,
    pub count: u64,
}

/// Each section's name and bytes.
pub(super) type Stored = Vec<(String, Vec<u8>)>;

impl Sections {
    pub(super) fn encode(&self) -> Result<Stored> {
        let simulation = self.simulation.as_ref().map(|section| ("simulation", postcard::to_stdvec(section)));
        let paths = self.paths.as_ref().map(|section| ("paths", postcard::to_stdvec(section)));
        simulation.into_iter().chain(paths).map(|(name, bytes)| Ok((name.into(), bytes?))).collect()
    }

    pub(super) fn decode(stored: &Stored) -> Result<Sections> {
        fn section<T: DeserializeOwned>(stored: &Stored, wanted: &str) -> Result<Option<T>> {
            let Some((_, bytes)) = stored.iter().find(|(name, _)| name == wanted) else { return Ok(None) };
            let (section, rest) = postcard::take_from_bytes(bytes)?;
            ensure!(rest.is_empty(), "more bytes follow its section `{wanted}`");
            Ok(Some(section))
        }
        Ok(Sections { simulation: section(stored, "simulation")?, paths: section(stored, "paths")? })
    }

    pub(super) fn agree_with(&self, counts: &Counts) -> bool {
        let sampled = |(block, sampled): &(usize, Sampled)| {
            *block < counts.blocks.len()
                && sampled.weight > 0.0
                && [sampled.weight, sampled.cycles.all].iter().all(|figure| (0.0..1e30).contains(figure))
        };
        let path = |path: &Path| path.blocks.iter().all(|&block| block < counts.blocks.len());
        let processes = counts.processes.len();
        self.simulation
            .iter()
            .all(|all| all.processes.len() == processes && all.processes.iter().flatten().all(sampled))
            && self.paths.iter().all(|all| all.len() == processes && all.iter().flatten().all(path))
    }

    /// Keeps what belongs to the processes at these positions.
    pub fn retain(&mut self, is_kept: &[bool]) {
        fn retain<T>(list: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            list.retain(|_| is_kept.next() == Some(&true));
        }
        self.simulation.iter_mut().for_each(|simulation| retain(&mut simulation.processes, is_kept));
        self.paths.iter_mut().for_each(|paths| retain(paths, is_kept));
    }
}
