//! Runs instructions on symbolic values, to learn how addresses and counters relate.

use rustc_hash::FxHashMap;

use super::linear::{Linear, Symbol};
use super::{Forest, Graph};
use crate::isa::{
    ARGUMENTS, Abi, Access, Class, Condition, Flow, Instruction, Isa, Operand, Place, Reg, RegSet, Value,
};

/// Memory cells remembered at once. Forgetting one only makes its value unknown.
const MOST_CELLS: usize = 48;

/// A position in `Evaluator::values`.
type Id = u32;

#[derive(Clone)]
pub struct State {
    registers: [Id; Reg::COUNT],
    /// Addresses that differ symbolically are taken not to alias.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    address: Linear,
    bytes: u16,
    value: Id,
}

/// An operation that is not linear, but whose operand is worth remembering.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    And(Linear, i64),
    ShiftRight(Linear, u8),
    UpperHalf(Linear),
}

impl Rounding {
    fn as_constant(&self) -> Option<i64> {
        match self {
            Rounding::And(value, mask) => Some(value.as_constant()? & mask),
            Rounding::UpperHalf(value) => Some(value.as_constant()? << 32),
            // What a negative value gives depends on the instruction's width and sign.
            Rounding::ShiftRight(value, bits) => {
                value.as_constant().filter(|value| *value >= 0)?.checked_shr((*bits).into())
            }
        }
    }
}

/// What is known on the way into a loop.
pub struct Entry {
    pub(super) state: State,
    /// The registers that the loop, with its inner loops, may change.
    pub(super) writes: RegSet,
    /// One of those, and another that it equals once the loop has ended.
    pub(super) ends_equal: Option<(Reg, Reg)>,
}

pub struct Evaluator {
    isa: &'static dyn Isa,
    abi: &'static Abi,
    values: Vec<Linear>,
    rounded: FxHashMap<Rounding, Id>,
    roundings: FxHashMap<Symbol, Rounding>,
}

/// What one instruction was seen to do.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    pub address: Option<Linear>,
    /// The first compared value less the second.
    pub difference: Option<Linear>,
}

impl Evaluator {
    pub fn new(isa: &'static dyn Isa, abi: &'static Abi) -> Evaluator {
        // Symbol 0 is reserved. The next ones are the registers' first values.
        let values = (0..=Reg::COUNT as Symbol).map(Linear::symbol).collect();
        Evaluator { isa, abi, values, rounded: FxHashMap::default(), roundings: FxHashMap::default() }
    }

    /// The entry into a loop of which nothing else is known.
    pub fn unknown_entry() -> Entry {
        let state = State { registers: std::array::from_fn(|at| at as Id + 1), cells: Vec::new() };
        Entry { state, writes: RegSet::EMPTY, ends_equal: None }
    }

    /// Runs the function once from top to bottom, and gives the entry into each of its loops.
    pub fn entries(&mut self, graph: &Graph, forest: &Forest) -> Vec<Entry> {
        let mut entries: Vec<Entry> = forest.loops.iter().map(|_| Self::unknown_entry()).collect();
        let mut after: Vec<Option<State>> = vec![None; graph.blocks.len()];
        let mut headers_left = forest.loops.len();
        for &block in &forest.order {
            let mut ways_in =
                graph.blocks[block].predecessors.iter().filter_map(|&from| after[from].as_ref());
            let mut state = ways_in.next().cloned().unwrap_or_else(|| Self::unknown_entry().state);
            ways_in.for_each(|other| self.join(&mut state, other));
            if let Some(index) = forest.innermost[block].filter(|&index| forest.loops[index].header == block)
            {
                let body = forest.loops[index].blocks.iter().flat_map(|&block| graph.code(block));
                let writes = body.clone().fold(RegSet::EMPTY, |all, each| all | self.writes(each));
                entries[index] = Entry {
                    state: state.clone(),
                    writes,
                    ends_equal: ends_equal(graph, forest, index, writes),
                };
                headers_left -= 1;
                self.forget(&mut state, writes);
                self.forget_stored(&mut state, body);
            }
            if headers_left == 0 {
                break;
            }
            for instruction in graph.code(block) {
                self.run(&mut state, instruction);
                if instruction.is_call() {
                    state.cells.clear();
                }
            }
            after[block] = Some(state);
        }
        entries
    }

    pub(super) fn rounding(&self, symbol: Symbol) -> Option<Rounding> {
        self.roundings.get(&symbol).copied()
    }

    pub(super) fn register(&self, state: &State, register: Reg) -> Linear {
        self.values[state.registers[register.index()] as usize]
    }

    /// The arguments that a call would have here, where they are constant.
    pub(super) fn arguments(&self, state: &State) -> [Option<i64>; ARGUMENTS] {
        self.abi.arguments.map(|register| self.register(state, register).as_constant())
    }

    /// Whether an address is an offset from where the stack pointer was on entry, or now is.
    pub(super) fn on_stack(&self, state: &State, address: &Linear) -> bool {
        let stack = self.isa.stack_pointer();
        address.terms == self.register(state, stack).terms
            || address.terms == self.values[stack.index() + 1].terms
    }

    fn forget(&mut self, state: &mut State, registers: RegSet) {
        for register in registers.iter() {
            state.registers[register.index()] = self.unknown();
        }
    }

    /// Goes past all the trips of a loop.
    pub(super) fn skip(&mut self, state: &mut State, inner: &Entry) {
        self.forget(state, inner.writes);
        if let Some((counter, bound)) = inner.ends_equal {
            state.registers[counter.index()] = state.registers[bound.index()];
        }
    }

    /// Runs `experiment`, then drops the values that it made, which no state that lives on holds.
    pub(super) fn scratch<T>(&mut self, experiment: impl FnOnce(&mut Self) -> T) -> T {
        let (kept, roundings) = (self.values.len(), self.roundings.len());
        let result = experiment(self);
        if self.roundings.len() > roundings {
            for symbol in kept..self.values.len() {
                self.roundings
                    .remove(&(symbol as Symbol))
                    .and_then(|rounding| self.rounded.remove(&rounding));
            }
        }
        self.values.truncate(kept);
        result
    }

    pub(super) fn run(&mut self, state: &mut State, instruction: &Instruction) -> Observed {
        if instruction.is_call() {
            self.forget(state, self.writes(instruction));
            return Observed::default();
        }
        let access = instruction.memory.and_then(|access| Some((self.address(state, &access)?, access)));
        let mut assignments = instruction.assignments.iter().flatten();
        let reads_value = instruction.comparison.is_some() || assignments.next().is_some();
        let loaded = match access {
            Some((address, access)) if access.loads && reads_value => {
                Some(self.load(state, address, access.bytes))
            }
            _ => None,
        };
        let difference = instruction.comparison.and_then(|(first, second)| {
            self.operand(state, first, loaded)?.minus(&self.operand(state, second, loaded)?)
        });
        let results = instruction.assignments.map(|assignment| {
            let assignment = assignment?;
            Some((assignment.to, self.value(state, assignment.value, loaded)?))
        });

        self.forget(state, instruction.writes);
        if let Some((address, access)) = access.filter(|(_, access)| access.stores) {
            state.cells.retain(|cell| !overlap(&cell.address, cell.bytes, &address, access.bytes));
        }
        for (place, value) in results.into_iter().flatten() {
            match (place, access) {
                (Place::Register(register), _) => state.registers[register.index()] = value,
                (Place::Memory, Some((address, access))) => state.remember(address, access.bytes, value),
                (Place::Memory, None) | (Place::Target, _) => {}
            }
        }
        Observed { address: access.map(|(address, _)| address), difference }
    }

    fn writes(&self, instruction: &Instruction) -> RegSet {
        if instruction.is_call() { self.abi.caller_saved } else { instruction.writes }
    }

    /// Keeps only the stack cells that no instruction of `body` stores to.
    fn forget_stored<'a>(&self, state: &mut State, body: impl Iterator<Item = &'a Instruction>) {
        let mut cells = std::mem::take(&mut state.cells);
        cells.retain(|cell| self.on_stack(state, &cell.address));
        for access in body.filter_map(|each| each.memory).filter(|access| access.stores) {
            if let Some(address) = self.address(state, &access) {
                cells.retain(|cell| !overlap(&cell.address, cell.bytes, &address, access.bytes));
            }
        }
        state.cells = cells;
    }

    fn join(&mut self, state: &mut State, other: &State) {
        for (ours, &theirs) in state.registers.iter_mut().zip(&other.registers) {
            if *ours != theirs && self.values[*ours as usize] != self.values[theirs as usize] {
                *ours = self.unknown();
            }
        }
        state.cells.retain(|cell| other.cells.contains(cell));
    }

    fn unknown(&mut self) -> Id {
        self.keep(Linear::symbol(self.values.len() as Symbol))
    }

    fn keep(&mut self, value: Linear) -> Id {
        self.values.push(value);
        self.values.len() as Id - 1
    }

    fn address(&self, state: &State, access: &Access) -> Option<Linear> {
        let parts = [(access.base, 1), (access.index, access.scale.into())];
        parts.into_iter().try_fold(Linear::constant(access.displacement), |sum, (register, factor)| {
            register.map_or(Some(sum), |register| sum.plus(&self.register(state, register), factor))
        })
    }

    fn load(&mut self, state: &mut State, address: Linear, bytes: u16) -> Linear {
        let known = state.cells.iter().rfind(|cell| cell.address == address && cell.bytes >= bytes);
        let value = known.map(|cell| cell.value).unwrap_or_else(|| {
            let value = self.unknown();
            state.remember(address, bytes, value);
            value
        });
        self.values[value as usize]
    }

    fn operand(&self, state: &State, operand: Operand, loaded: Option<Linear>) -> Option<Linear> {
        match operand {
            Operand::Register(register) | Operand::Signed(register) => Some(self.register(state, register)),
            Operand::Memory => loaded,
            Operand::Constant(value) => Some(Linear::constant(value)),
        }
    }

    /// The value of one operand, and the constant that the other holds.
    fn with_constant(
        &self,
        state: &State,
        operands: [Operand; 2],
        loaded: Option<Linear>,
    ) -> Option<(Linear, i64)> {
        let [first, second] = operands.map(|operand| self.operand(state, operand, loaded));
        let (first, second) = (first?, second?);
        second
            .as_constant()
            .map(|constant| (first, constant))
            .or_else(|| Some((second, first.as_constant()?)))
    }

    fn in_upper_half(&self, value: &Linear) -> Option<Linear> {
        let symbol = Some(value.terms[0].0).filter(|&symbol| *value == Linear::symbol(symbol))?;
        match self.rounding(symbol)? {
            Rounding::UpperHalf(low) => Some(low),
            _ => None,
        }
    }

    fn value(&mut self, state: &State, value: Value, loaded: Option<Linear>) -> Option<Id> {
        let rounding = match value {
            Value::Replace { from, mask, bits } => {
                let known = self.operand(state, from, loaded)?.as_constant()?;
                return Some(self.keep(Linear::constant(known & !mask | bits)));
            }
            Value::SignedLoad => return Some(self.keep(loaded?)),
            Value::Sum { terms, constant } => {
                let sum = terms
                    .into_iter()
                    .flatten()
                    .try_fold(Linear::constant(constant), |sum, (operand, factor)| {
                        sum.plus(&self.operand(state, operand, loaded)?, factor)
                    })?;
                return Some(self.keep(sum));
            }
            Value::Product(first, second) => {
                let (other, factor) = self.with_constant(state, [first, second], loaded)?;
                return Some(self.keep(Linear::default().plus(&other, factor)?));
            }
            Value::And(first, second) => {
                let (other, mask) = self.with_constant(state, [first, second], loaded)?;
                Rounding::And(other, mask)
            }
            Value::ShiftRight(operand, bits) => {
                let value = self.operand(state, operand, loaded)?;
                match (self.in_upper_half(&value), bits.checked_sub(33)) {
                    (Some(low), None) => {
                        return Some(self.keep(Linear::default().plus(&low, 1 << (32 - bits))?));
                    }
                    (Some(low), Some(beyond)) => Rounding::ShiftRight(low, beyond + 1),
                    (None, _) if let Some(exact) = value.halved(bits) => return Some(self.keep(exact)),
                    (None, _) => Rounding::ShiftRight(value, bits),
                }
            }
            Value::UpperHalf(operand) => Rounding::UpperHalf(self.operand(state, operand, loaded)?),
        };
        if let Some(constant) = rounding.as_constant() {
            return Some(self.keep(Linear::constant(constant)));
        }
        if let Some(&known) = self.rounded.get(&rounding) {
            return Some(known);
        }
        let symbol = self.unknown();
        self.rounded.insert(rounding, symbol);
        self.roundings.insert(symbol, rounding);
        Some(symbol)
    }
}

/// For a loop of one block that runs until its counter meets a bound.
fn ends_equal(graph: &Graph, forest: &Forest, index: usize, writes: RegSet) -> Option<(Reg, Reg)> {
    let ([block], header) = (&forest.loops[index].blocks[..], forest.loops[index].header) else {
        return None;
    };
    let [.., test, branch] = graph.code(*block) else { return None };
    let comparison = branch.comparison.or(test.comparison.filter(|_| test.class == Class::Compare))?;
    let (Operand::Register(a), Operand::Register(b)) = comparison else { return None };
    let repeats = branch.flow == Flow::Branch(graph.code(header)[0].address, Condition::NotEqual);
    [(a, b), (b, a)]
        .into_iter()
        .find(|&(counter, bound)| repeats && writes.contains(counter) && !writes.contains(bound))
}

impl State {
    fn remember(&mut self, address: Linear, bytes: u16, value: Id) {
        if self.cells.len() == MOST_CELLS {
            self.cells.drain(..MOST_CELLS / 4);
        }
        self.cells.push(Cell { address, bytes, value });
    }
}

pub(super) fn overlap(a: &Linear, a_bytes: u16, b: &Linear, b_bytes: u16) -> bool {
    let ahead = b.constant.wrapping_sub(a.constant);
    -i64::from(b_bytes) < ahead && ahead < a_bytes.into() && a.terms == b.terms
}
