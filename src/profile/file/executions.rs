//! The counts of one process. They stay packed in memory, because a build has thousands of processes.

use serde::{Deserialize, Serialize};

/// How often one block ran, and where it went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    /// An index into `Counts::blocks`.
    pub block: usize,
    pub count: u64,
    /// How often its conditional branch was taken; zero if it ends in none.
    pub taken: u64,
    /// Where its call, jump or taken branch led, whether direct or indirect, sorted by block.
    /// Returns and falling through are not listed.
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// An index into `Counts::blocks`.
    pub block: usize,
    pub count: u64,
}

impl Execution {
    /// Adds up the executions of each block, and sorts them by block.
    pub fn sum(executions: impl IntoIterator<Item = Execution>) -> Vec<Execution> {
        let mut sums = Vec::<Execution>::new();
        // Each block's place in `sums`, from 1.
        let mut places = Vec::new();
        for execution in executions {
            places.resize(places.len().max(execution.block + 1), 0_u32);
            match places[execution.block] {
                0 => {
                    places[execution.block] = sums.len() as u32 + 1;
                    sums.push(execution);
                }
                place => sums[place as usize - 1].add(execution),
            }
        }
        sums.sort_unstable_by_key(|sum| sum.block);
        sums
    }

    fn add(&mut self, other: Execution) {
        self.count = self.count.saturating_add(other.count);
        self.taken = self.taken.saturating_add(other.taken);
        for target in other.targets {
            match self.targets.binary_search_by_key(&target.block, |known| known.block) {
                Ok(at) => self.targets[at].count = self.targets[at].count.saturating_add(target.count),
                Err(at) => self.targets.insert(at, target),
            }
        }
    }
}

/// Encoded executions, sorted by block. Each `block` is stored as its distance from the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Executions(Vec<u8>);

impl FromIterator<Execution> for Executions {
    fn from_iter<I: IntoIterator<Item = Execution>>(executions: I) -> Executions {
        Executions::from_sorted(Execution::sum(executions))
    }
}

impl Executions {
    /// No block may come twice.
    pub fn from_sorted(executions: impl IntoIterator<Item = Execution>) -> Executions {
        let mut bytes = Vec::new();
        let mut previous = 0;
        for mut execution in executions {
            execution.block -= previous;
            previous += execution.block;
            postcard::to_io(&execution, &mut bytes).expect("a vector takes any bytes");
        }
        bytes.shrink_to_fit();
        Executions(bytes)
    }

    pub fn iter(&self) -> impl Iterator<Item = Execution> {
        self.decode().map_while(|execution| execution)
    }

    /// Yields `None` where the bytes are damaged, which reading a file rules out.
    pub(super) fn decode(&self) -> impl Iterator<Item = Option<Execution>> {
        let mut rest = self.0.as_slice();
        let mut block = 0_usize;
        std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| {
                let (execution, after) = postcard::take_from_bytes::<Execution>(rest).ok()?;
                rest = after;
                block = block.checked_add(execution.block)?;
                Some(Execution { block, ..execution })
            })
        })
    }
}
