//! Finds the targets of a `switch` or a computed `goto`.
//!
//! Every compiler's sequence comes down to `origin + factor * table[index]`, so the jump's operand
//! is traced back through its definitions until it has that shape. No sequence is matched by name.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::forest::reverse_postorder;
use super::graph::{Dispatches, Graph, Image};
use crate::isa::{Condition, Flow, Instruction, Operand, Place, Reg, Value};

const MOST_ENTRIES: u64 = 1 << 16;
const DEEPEST_TRACE: u32 = 6;
/// How many blocks back a definition is sought.
const WIDEST_SEARCH: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Table {
    address: u64,
    entry_bytes: usize,
    signed: bool,
    factor: i64,
    origin: i64,
    /// The position of the instruction that reads an entry.
    load: usize,
}

#[derive(Clone, Copy)]
enum Traced {
    Constant(i64),
    Entry(Table),
}

/// The table of each indirect jump that has been traced so far.
#[derive(Default)]
pub struct Tables(BTreeMap<usize, Table>);

impl Tables {
    /// Traces the jumps that `graph` now lets it, and reads each table once, however many jumps use it.
    pub fn read(&mut self, graph: &Graph, image: &dyn Image, address_mask: u64) -> Dispatches {
        let tracer = Tracer { graph, image, address_mask, reached: OnceCell::new() };
        for jump in (0..graph.blocks.len()).map(|block| graph.last(block)) {
            if graph.instructions[jump].flow == Flow::IndirectJump && !self.0.contains_key(&jump) {
                self.0.extend(tracer.table(jump).map(|table| (jump, table)));
            }
        }
        let mut users: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (&jump, table) in &self.0 {
            users.entry((Table { load: 0, ..*table }, tracer.checked_length(table))).or_default().push(jump);
        }
        let starts: BTreeSet<u64> = self.0.values().map(|table| table.address).collect();
        let mut dispatches = Dispatches::new();
        for ((table, length), jumps) in users {
            let next = starts.range(table.address..).nth(1);
            let room = next.map_or(MOST_ENTRIES, |next| (next - table.address) / table.entry_bytes as u64);
            let bytes = image.bytes_at(table.address).unwrap_or_default();
            let entries = bytes.chunks_exact(table.entry_bytes).map(|entry| {
                let target = table.target(entry) & address_mask;
                graph.instruction_at(target).filter(|&at| graph.instructions[at].address == target)
            });
            let targets: BTreeSet<usize> = match length {
                // A case that cannot happen may point past the function's end.
                Some(length) => entries.take(length.min(room) as usize).flatten().collect(),
                None => entries.take(room.min(MOST_ENTRIES) as usize).map_while(|target| target).collect(),
            };
            if !targets.is_empty() {
                dispatches.entry(Vec::from_iter(targets)).or_default().extend(jumps);
            }
        }
        dispatches
    }
}

impl Table {
    fn target(&self, entry: &[u8]) -> u64 {
        let negative = self.signed && entry.last().is_some_and(|top| top & 0x80 != 0);
        let mut wide = [if negative { 0xff } else { 0 }; 8];
        wide[..entry.len()].copy_from_slice(entry);
        self.origin.wrapping_add(i64::from_le_bytes(wide).wrapping_mul(self.factor)) as u64
    }
}

struct Tracer<'a> {
    graph: &'a Graph,
    image: &'a dyn Image,
    address_mask: u64,
    /// The blocks that can be reached through the tables that have been read so far.
    reached: OnceCell<BTreeSet<usize>>,
}

impl Tracer<'_> {
    fn table(&self, jump: usize) -> Option<Table> {
        let instruction = &self.graph.instructions[jump];
        let traced = match (assigned(instruction, Place::Target), instruction.memory) {
            (Some(value), _) => self.value(value, jump, DEEPEST_TRACE),
            (None, Some(_)) => self.operand(Operand::Memory, jump, DEEPEST_TRACE),
            (None, None) => {
                self.operand(Operand::Register(instruction.reads.iter().next()?), jump, DEEPEST_TRACE)
            }
        };
        match traced? {
            Traced::Entry(table) => Some(table),
            Traced::Constant(_) => None,
        }
    }

    /// What `operand` holds just before the instruction at position `at`.
    fn operand(&self, operand: Operand, at: usize, depth: u32) -> Option<Traced> {
        let depth = depth.checked_sub(1)?;
        match operand {
            Operand::Constant(value) => Some(Traced::Constant(value)),
            Operand::Memory => self.entry(at, false, depth),
            Operand::Signed(register) => {
                Some(match self.operand(Operand::Register(register), at, depth + 1)? {
                    Traced::Entry(table) => Traced::Entry(Table { signed: true, ..table }),
                    constant => constant,
                })
            }
            Operand::Register(register) => {
                let definition = self.definition(register, at)?;
                self.value(
                    assigned(&self.graph.instructions[definition], Place::Register(register))?,
                    definition,
                    depth,
                )
            }
        }
    }

    fn value(&self, value: Value, at: usize, depth: u32) -> Option<Traced> {
        let (terms, mut constant) = match value {
            Value::Sum { terms, constant } => (terms, constant),
            Value::SignedLoad => return self.entry(at, true, depth),
            Value::Replace { from, mask, bits } => {
                return Some(Traced::Constant(self.constant(from, at, depth)? & !mask | bits));
            }
            _ => return None,
        };
        let mut entry = None;
        for (operand, factor) in terms.into_iter().flatten() {
            match self.operand(operand, at, depth)? {
                Traced::Constant(value) => constant = constant.wrapping_add(value.wrapping_mul(factor)),
                Traced::Entry(table) if entry.is_none() => {
                    constant = constant.wrapping_add(table.origin.wrapping_mul(factor));
                    entry = Some(Table { factor: table.factor.wrapping_mul(factor), ..table });
                }
                Traced::Entry(_) => return None,
            }
        }
        Some(
            entry.map_or(Traced::Constant(constant), |table| {
                Traced::Entry(Table { origin: constant, ..table })
            }),
        )
    }

    /// The load at position `at`, if it indexes constant data.
    fn entry(&self, at: usize, signed: bool, depth: u32) -> Option<Traced> {
        let access = self.graph.instructions[at].memory.filter(|access| matches!(access.bytes, 1..=8))?;
        let in_register = |register: Option<Reg>| self.constant(Operand::Register(register?), at, depth);
        let readable = |start: i64| {
            let address = start.wrapping_add(access.displacement) as u64 & self.address_mask;
            self.image.bytes_at(address).map(|_| address)
        };
        let address = match (access.base, access.index) {
            (None, None) => None,
            (None, Some(_)) => readable(0),
            (Some(base), None) => {
                (readable(0).filter(|&address| address > u64::from(u16::MAX))).or_else(|| {
                    self.summands(base, at)
                        .into_iter()
                        .find_map(|(part, at)| readable(self.constant(part, at, depth)?))
                })
            }
            (base, index) => in_register(base)
                .and_then(readable)
                .or_else(|| in_register(index.filter(|_| access.scale == 1)).and_then(readable)),
        }?;
        // Four-byte entries are offsets in either direction, however they are widened.
        let signed = signed || access.bytes == 4;
        let entry_bytes = access.bytes.into();
        Some(Traced::Entry(Table { address, entry_bytes, signed, factor: 1, origin: 0, load: at }))
    }

    fn constant(&self, operand: Operand, at: usize, depth: u32) -> Option<i64> {
        match self.operand(operand, at, depth)? {
            Traced::Constant(value) => Some(value),
            Traced::Entry(_) => None,
        }
    }

    /// If `register` is a sum, its constant and the terms that are not scaled, and where they were added.
    fn summands(&self, register: Reg, at: usize) -> Vec<(Operand, usize)> {
        let Some(definition) = self.definition(register, at) else { return Vec::new() };
        let parts = match assigned(&self.graph.instructions[definition], Place::Register(register)) {
            Some(Value::Sum { terms: [Some(first), Some(second)], constant: 0 }) => vec![first, second],
            Some(Value::Sum { terms: [Some(_), None], constant: constant @ 1.. }) => {
                vec![(Operand::Constant(constant), 1)]
            }
            _ => Vec::new(),
        };
        parts.into_iter().filter(|&(_, factor)| factor == 1).map(|(part, _)| (part, definition)).collect()
    }

    /// The nearest instruction before position `at` that writes `register`.
    fn definition(&self, register: Reg, at: usize) -> Option<usize> {
        let first = self.graph.block_of(at);
        let mut queue = VecDeque::from([(first, at)]);
        let mut seen = BTreeSet::new();
        // The cases of a table that is still unread lead back to it, but nothing is known of their registers.
        let is_known = |block: usize| {
            let Graph { blocks, entry, .. } = self.graph;
            let find = || reverse_postorder(blocks.len(), *entry, &|from| &blocks[from].successors[..]);
            let reached = self.reached.get_or_init(|| BTreeSet::from_iter(find()));
            reached.contains(&block) || !reached.contains(&first)
        };
        while let Some((block, end)) = queue.pop_front().filter(|_| seen.len() < WIDEST_SEARCH) {
            let block = &self.graph.blocks[block];
            let writes = |&at: &usize| self.graph.instructions[at].writes.contains(register);
            if let Some(found) = (block.span.start..end).rfind(writes) {
                return Some(found);
            }
            let earlier = block
                .predecessors
                .iter()
                .take(WIDEST_SEARCH)
                .filter(|&&earlier| is_known(earlier) && seen.insert(earlier));
            queue.extend(earlier.map(|&earlier| (earlier, self.graph.blocks[earlier].span.end)));
        }
        None
    }

    /// The number of entries that the range check just before the table allows.
    fn checked_length(&self, table: &Table) -> Option<u64> {
        let block = self.graph.block_of(table.load);
        let lengths = self.graph.blocks[block].predecessors.iter().filter_map(|&guard| {
            let branch = self.graph.last(guard);
            let is_inclusive = match self.graph.instructions[branch].flow {
                Flow::Branch(_, Condition::Above | Condition::BelowOrEqual) => true,
                Flow::Branch(_, Condition::Below | Condition::AboveOrEqual) => false,
                _ => return None,
            };
            let mut tests = self.graph.blocks[guard].span.clone().rev();
            let (test, (first, second)) =
                tests.find_map(|at| Some((at, self.graph.instructions[at].comparison?)))?;
            // Without flags, the limit is in a register, on either side.
            let (checked, limit, inclusive) = match self.constant(second, test, 2) {
                Some(limit) => (first, limit, u64::from(is_inclusive)),
                None => (second, self.constant(first, test, 2)?, u64::from(!is_inclusive)),
            };
            let indexes = match checked {
                Operand::Register(register) => self.feeds_index(register, table.load),
                _ => true,
            };
            u64::try_from(limit).ok().filter(|_| indexes).map(|limit| limit + inclusive)
        });
        lengths.max()
    }

    /// Whether the load's index is `register`, a copy of it, or what it was copied from.
    fn feeds_index(&self, register: Reg, load: usize) -> bool {
        let sources = |start: (Reg, usize)| {
            let step = |&(register, at): &(Reg, usize)| {
                let definition = self.definition(register, at)?;
                match assigned(&self.graph.instructions[definition], Place::Register(register))? {
                    Value::Sum { terms: [Some((Operand::Register(from), _)), None], constant: 0 }
                    | Value::ShiftRight(Operand::Register(from), 29..=32)
                    | Value::UpperHalf(Operand::Register(from)) => Some((from, definition)),
                    _ => None,
                }
            };
            std::iter::successors(Some(start), step).take(4).map(|(source, _)| source).collect::<Vec<_>>()
        };
        let checked = sources((register, load));
        let used = self.graph.instructions[load].memory.map(|access| access.registers()).unwrap_or_default();
        // An index may be added to the table's address beforehand.
        let added =
            used.iter().filter_map(|base| self.definition(base, load)).filter(|_| used.iter().count() == 1);
        let added =
            added.flat_map(|at| self.graph.instructions[at].reads.iter().map(move |index| (index, at)));
        used.iter()
            .map(|index| (index, load))
            .chain(added)
            .flat_map(sources)
            .any(|source| checked.contains(&source))
    }
}

fn assigned(instruction: &Instruction, place: Place) -> Option<Value> {
    let mut assignments = instruction.assignments.iter().flatten();
    assignments.find(|assignment| assignment.to == place).map(|found| found.value)
}
