//! Predicts branches as today's cores do: TAGE for directions and for targets (Seznec and Michaud), and a stack for
//! returns.
//!
//! Each table is looked up by the branch and the path of taken branches that led to it, of a length that grows from
//! table to table. The longest path that is known gives the prediction, and a wrong one gets an entry for a longer path.

use crate::cpu::Model;
use crate::cpu::file::Parameter;

/// Taken branches.
const PATH_LENGTHS: [usize; 6] = [2, 5, 12, 28, 64, 120];
const TABLES: usize = PATH_LENGTHS.len();
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const SURE: u8 = 3;
const RETURN_STACK: usize = 32;

pub struct Predictor {
    /// Rolling hashes of all the path so far. The difference of two is the hash of the stretch between them.
    hashes: [u64; 256],
    latest: u8,
    directions: Tage,
    targets: Tage,
    returns: [u64; RETURN_STACK],
    depth: usize,
}

impl Predictor {
    pub fn new(model: &Model) -> Predictor {
        let entries = |parameter| (1024.0 * model.core(parameter)) as usize;
        let longest_path = model.core(Parameter::TargetPathLength) as usize;
        let target_tables = PATH_LENGTHS.iter().filter(|&&length| length <= longest_path).count().max(1);
        let targets_a_branch = model.core(Parameter::TargetsABranch) as usize;
        Predictor {
            hashes: [0; 256],
            latest: 0,
            directions: Tage::new(TABLES, entries(Parameter::DirectionKiloentries), usize::MAX),
            targets: Tage::new(target_tables, entries(Parameter::TargetKiloentries), targets_a_branch),
            returns: [0; RETURN_STACK],
            depth: 0,
        }
    }

    /// This and the next two learn the outcome, and tell whether it was foreseen.
    pub fn direction(&mut self, branch: u64, is_taken: bool) -> bool {
        self.directions.learn(branch, self.keys(branch), is_taken.into())
    }

    pub fn target(&mut self, branch: u64, target: u64) -> bool {
        self.targets.learn(branch, self.keys(branch), (target.wrapping_mul(MULTIPLIER) >> 32) as u32)
    }

    pub fn return_to(&mut self, target: u64) -> bool {
        self.depth = (self.depth + RETURN_STACK - 1) % RETURN_STACK;
        self.returns[self.depth] == target
    }

    pub fn call(&mut self, return_address: u64) {
        self.returns[self.depth] = return_address;
        self.depth = (self.depth + 1) % RETURN_STACK;
    }

    #[inline]
    pub fn take(&mut self, branch: u64, target: u64) {
        let hash = self.hashes[usize::from(self.latest)].wrapping_add(branch ^ target << 13);
        self.latest = self.latest.wrapping_add(1);
        self.hashes[usize::from(self.latest)] = hash.wrapping_mul(MULTIPLIER);
    }

    #[inline(always)]
    fn keys(&self, branch: u64) -> [u64; TABLES] {
        const POWERS: [u64; TABLES] = {
            let (mut powers, mut table) = ([0; TABLES], 0);
            while table < TABLES {
                powers[table] = MULTIPLIER.wrapping_pow(PATH_LENGTHS[table] as u32);
                table += 1;
            }
            powers
        };
        let now = self.hashes[usize::from(self.latest)].wrapping_add(branch.wrapping_mul(!MULTIPLIER | 1));
        let mut keys = [0; TABLES];
        for table in 0..TABLES {
            let before = self.hashes[usize::from(self.latest.wrapping_sub(PATH_LENGTHS[table] as u8))];
            keys[table] = now.wrapping_sub(before.wrapping_mul(POWERS[table]));
        }
        keys
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    outcome: u32,
    tag: u16,
    confidence: u8,
    /// It was right where a shorter path was wrong, so it is not to be replaced at once.
    usefulness: u8,
}

impl Entry {
    #[inline(always)]
    fn train(&mut self, outcome: u32) {
        if self.outcome == outcome {
            self.confidence = SURE.min(self.confidence + 1);
        } else if self.confidence > 0 {
            self.confidence -= 1;
        } else {
            self.outcome = outcome;
        }
    }
}

struct Tage {
    /// The tagged tables end to end, and then one by the branch alone.
    entries: Vec<Entry>,
    tables: usize,
    table_size: usize,
    /// How many entries of each table one branch can use.
    reach: usize,
}

impl Tage {
    const UNTAGGED: usize = 8192;

    fn new(tables: usize, entries: usize, entries_a_branch: usize) -> Tage {
        let table_size = (entries / tables).max(1);
        let reach = (entries_a_branch / tables).clamp(1, table_size);
        Tage {
            entries: vec![Entry::default(); tables * table_size + Tage::UNTAGGED],
            tables,
            table_size,
            reach,
        }
    }

    #[inline(always)]
    fn learn(&mut self, branch: u64, keys: [u64; TABLES], outcome: u32) -> bool {
        let Tage { tables, table_size: size, reach, .. } = *self;
        let below = |limit: usize, hash: u64| (((hash >> 32) * limit as u64) >> 32) as usize;
        let start = below(size - reach + 1, branch.wrapping_mul(MULTIPLIER));
        let place = |table: usize| table * size + start + below(reach, keys[table]);
        let tag = |table: usize| (keys[table] >> 18) as u16 | 1;
        let mut known = 0_u32;
        for table in 0..tables {
            known |= u32::from(self.entries[place(table)].tag == tag(table)) << table;
        }
        let untagged = tables * size + (branch.wrapping_mul(MULTIPLIER) >> 32) as usize % Tage::UNTAGGED;
        let longest = |known: u32| known.checked_ilog2().map(|table| table as usize);
        let provider = longest(known);
        let first = provider.map_or(untagged, place);
        let second = provider.and_then(|table| longest(known ^ 1 << table)).map_or(untagged, place);

        let (own, other) = (self.entries[first], self.entries[second]);
        // A new entry may only have seen noise.
        let is_trusted = own.confidence > 0 || own.usefulness > 0;
        let is_foreseen = outcome == if is_trusted { own.outcome } else { other.outcome };
        if own.outcome != other.outcome {
            self.entries[first].usefulness = if own.outcome == outcome {
                SURE.min(own.usefulness + 1)
            } else {
                own.usefulness.saturating_sub(1)
            };
        }
        self.entries[first].train(outcome);
        if !is_trusted && first != second {
            self.entries[second].train(outcome);
        }
        if own.outcome != outcome && !is_foreseen {
            for table in provider.map_or(0, |table| table + 1)..tables {
                let entry = &mut self.entries[place(table)];
                if entry.usefulness == 0 {
                    *entry = Entry { outcome, tag: tag(table), ..Entry::default() };
                    break;
                }
                entry.usefulness -= 1;
            }
        }
        is_foreseen
    }
}
