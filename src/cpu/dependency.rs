//! The dependency bound: the cycle of values with the most latency for each trip that it spans.
//!
//! Following one trip's longest path would miss chains that take several trips to come round, as
//! when registers rotate. So the cycle is found by improvement: charge each edge the best ratio so
//! far for every trip that it spans, and seek longest paths. If these settle, no cycle is better.
//! If not, a better one shows among the edges last taken. Edges come in program order, so a pass or
//! two is enough for each round.

use super::file::Parameter;
use super::price::Priced;
use super::{Forward, Model};
use crate::isa::{Abi, Access, Assignment, Flow, Instruction, Operand, Place, Reg, RegSet, Value};

/// Keeps the time linear. A search that is cut short still gives a true lower bound.
const MOST_PASSES: usize = 64;
const EPSILON: f64 = 1e-6;

#[derive(Default)]
pub struct Chain {
    pub cycles: f64,
    pub instructions: Vec<usize>,
    pub through_memory: bool,
    pub false_dependency: Option<(usize, Reg)>,
}

/// Instruction `n` has two nodes: `2n` for its results, and `2n + 1` for an address that it steps.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    latency: f64,
    trips: u32,
    carries: Carries,
}

#[derive(Clone, Copy, PartialEq)]
enum Carries {
    Data,
    Memory,
    Unused(Reg),
}

/// What waits for what, within a trip and from one to the next.
pub struct Graph {
    nodes: usize,
    edges: Vec<Edge>,
    /// The heaviest cycle.
    cycle: Vec<Edge>,
    pub chain: Chain,
}

impl Graph {
    pub fn of(model: &Model, code: &[Priced], forwards: &[Forward], abi: &Abi) -> Graph {
        let mut edges = register_edges(model, code, abi);
        edges.extend(forwards.iter().map(|forward| memory_edge(model, code, forward)));
        edges.sort_by_key(|edge| edge.to);
        let nodes = 2 * code.len();
        let (cycles, cycle) = heaviest_cycle(nodes, &edges);
        Graph { chain: describe(cycles, &cycle, nodes, &edges), nodes, edges, cycle }
    }
}

/// For each of the longest chains that share no instruction, the cycles a trip that it spends in
/// one-cycle links. Chains shorter than `shortest` are not sought.
pub fn tight_chains(graph: &Graph, shortest: f64) -> Vec<f64> {
    const MOST_CHAINS: usize = 6;
    let mut found = Vec::new();
    if graph.chain.cycles < shortest {
        return found;
    }
    let (mut edges, mut cycles, mut cycle) = (graph.edges.clone(), graph.chain.cycles, graph.cycle.clone());
    while cycles >= shortest && found.len() < MOST_CHAINS {
        let links = cycle.iter().filter(|edge| edge.latency == 1.0).count() as f64;
        found.push(links / f64::from(trips(&cycle)));
        let mut taken = vec![false; graph.nodes];
        cycle.iter().for_each(|edge| taken[edge.to] = true);
        edges.retain(|edge| !taken[edge.to] && !taken[edge.from]);
        (cycles, cycle) = heaviest_cycle(graph.nodes, &edges);
    }
    found
}

fn trips(cycle: &[Edge]) -> u32 {
    cycle.iter().map(|edge| edge.trips).sum::<u32>().max(1)
}

fn describe(cycles: f64, cycle: &[Edge], nodes: usize, edges: &[Edge]) -> Chain {
    let unused = |edge: &Edge| match edge.carries {
        Carries::Unused(register) => Some((edge.to / 2, register)),
        _ => None,
    };
    let false_dependency = cycle.iter().find_map(unused).filter(|_| {
        let needed: Vec<Edge> = edges.iter().filter(|edge| unused(edge).is_none()).copied().collect();
        heaviest_cycle(nodes, &needed).0 < cycles - EPSILON
    });
    Chain {
        cycles,
        instructions: cycle.iter().map(|edge| edge.to / 2).collect(),
        through_memory: cycle.iter().any(|edge| edge.carries == Carries::Memory),
        false_dependency,
    }
}

/// The latest node to write each register, and how many trips ago it did.
struct Writers([Option<(usize, u32)>; Reg::COUNT]);

impl Writers {
    fn record(&mut self, abi: &Abi, code: &[Priced], at: usize, trips: u32) {
        let instruction = code[at].instruction;
        // A callee may be spelled out: then the trip goes on elsewhere than after the call.
        let returns_at_once =
            || code.get(at + 1).is_none_or(|next| next.instruction.address == instruction.end());
        if instruction.is_call() && returns_at_once() {
            abi.caller_saved.iter().for_each(|register| self.0[register.index()] = None);
        }
        // A return undoes what its call did to the stack pointer, and neither waits for the other.
        if !instruction.is_call() && instruction.flow != Flow::Return {
            instruction.writes.iter().for_each(|register| self.0[register.index()] = Some((2 * at, trips)));
        }
        if let Some((base, _)) = address_step(instruction) {
            self.0[base.index()] = Some((2 * at + 1, trips));
        }
    }
}

fn register_edges(model: &Model, code: &[Priced], abi: &Abi) -> Vec<Edge> {
    let mut writers = Writers([None; Reg::COUNT]);
    for at in 0..code.len() {
        writers.record(abi, code, at, 1);
    }
    let mut edges = Vec::with_capacity(2 * code.len());
    for (at, each) in code.iter().enumerate() {
        let instruction = each.instruction;
        let mut depend = |register: Reg, to, latency, carries| {
            if let Some((from, trips)) = writers.0[register.index()] {
                edges.push(Edge { from, to, latency, trips, carries });
            }
        };
        let unused = unused_inputs(model, instruction);
        for register in (instruction.reads | unused).iter() {
            let producer = writers.0[register.index()].map(|(node, _)| code[node / 2].instruction);
            let late = producer.is_some_and(|producer| forwards_to(producer, instruction, register));
            let carries = if unused.contains(register) { Carries::Unused(register) } else { Carries::Data };
            depend(register, 2 * at, if late { each.accumulator_latency } else { each.latency }, carries);
        }
        if let Some(access) = instruction.memory.filter(|access| access.loads) {
            let latency = load_latency(model, each, &access) + each.latency;
            access.registers().iter().for_each(|register| depend(register, 2 * at, latency, Carries::Data));
        }
        if let Some((_, inputs)) = address_step(instruction) {
            let latency = model.core(Parameter::AddressUpdateLatency);
            inputs.iter().for_each(|register| depend(register, 2 * at + 1, latency, Carries::Data));
        }
        writers.record(abi, code, at, 0);
    }
    edges
}

/// Whether `register` is the consumer's accumulator, and comes by the short way from a unit like its own.
pub fn forwards_to(producer: &Instruction, consumer: &Instruction, register: Reg) -> bool {
    consumer.accumulator == Some(register)
        && (producer.accumulator.is_some() || producer.class == crate::isa::Class::Multiply)
}

pub fn unused_inputs(model: &Model, instruction: &Instruction) -> RegSet {
    let waits = model.waits_for_destination.iter().any(|mnemonic| mnemonic == instruction.mnemonic());
    // Flags are numbered after the registers.
    let destination = instruction.writes.iter().take(waits.into()).collect::<RegSet>();
    instruction.merges | (destination - instruction.reads)
}

/// The base register and its inputs, if the instruction steps it without waiting for memory, as
/// `pop` and post-indexed loads do.
pub fn address_step(instruction: &Instruction) -> Option<(Reg, RegSet)> {
    let base = instruction.memory?.base?;
    instruction.assignments.iter().flatten().find_map(|assignment| match *assignment {
        Assignment { to: Place::Register(to), value: Value::Sum { terms, .. } } if to == base => {
            let register = |(operand, _)| match operand {
                Operand::Register(register) => Some(register),
                _ => None,
            };
            Some((base, terms.into_iter().flatten().map(register).collect::<Option<_>>()?))
        }
        _ => None,
    })
}

pub fn load_latency(model: &Model, load: &Priced, access: &Access) -> f64 {
    let scaled = access.index.is_some() && access.scale > 1;
    model.core(if load.in_vectors { Parameter::VectorLoadLatency } else { Parameter::LoadLatency })
        + if scaled { model.core(Parameter::ScaledIndexLatency) } else { 0.0 }
}

fn memory_edge(model: &Model, code: &[Priced], forward: &Forward) -> Edge {
    let (store, load) = (&code[forward.store], &code[forward.load]);
    let parameter = if forward.straddles {
        Parameter::FailedForwardLatency
    } else if store.in_vectors || load.in_vectors {
        Parameter::VectorForwardLatency
    } else if can_be_renamed(store.instruction, load.instruction) {
        Parameter::RenamedForwardLatency
    } else {
        Parameter::ForwardLatency
    };
    Edge {
        from: 2 * forward.store,
        to: 2 * forward.load,
        latency: model.core(parameter) + load.latency,
        trips: forward.trips,
        carries: Carries::Memory,
    }
}

/// Some cores hand a whole register from a store to a load without going through memory.
fn can_be_renamed(store: &Instruction, load: &Instruction) -> bool {
    let (Some(stored), Some(loaded)) = (store.memory, load.memory) else { return false };
    stored.bytes >= 4 && stored.bytes == loaded.bytes
}

/// The greatest latency a trip, and the edges of a cycle that has it.
fn heaviest_cycle(nodes: usize, edges: &[Edge]) -> (f64, Vec<Edge>) {
    let mut best = (0.0, Vec::new());
    let mut length = vec![0.0; nodes];
    let mut taken: Vec<Option<&Edge>> = vec![None; nodes];
    for _ in 0..MOST_PASSES {
        let mut settled = true;
        for edge in edges {
            let reached = length[edge.from] + edge.latency - best.0 * f64::from(edge.trips);
            if reached > length[edge.to] + EPSILON {
                (length[edge.to], taken[edge.to], settled) = (reached, Some(edge), false);
            }
        }
        if settled {
            break;
        }
        for cycle in cycles(&taken) {
            let ratio = cycle.iter().map(|edge| edge.latency).sum::<f64>() / f64::from(trips(&cycle));
            if ratio > best.0 + EPSILON {
                best = (ratio, cycle);
                settled = true;
            }
        }
        if settled {
            length.fill(0.0);
            taken.fill(None);
        }
    }
    best
}

/// The cycles in a graph with at most one edge into each node. Each starts at its first node.
fn cycles(into: &[Option<&Edge>]) -> Vec<Vec<Edge>> {
    let mut visitor = vec![usize::MAX; into.len()];
    let mut found = Vec::new();
    for start in 0..into.len() {
        let mut node = start;
        while let (usize::MAX, Some(edge)) = (visitor[node], into[node]) {
            visitor[node] = start;
            node = edge.from;
        }
        if visitor[node] == start {
            let backwards =
                std::iter::successors(into[node], |edge| into[edge.from].filter(|_| edge.from != node));
            let mut cycle: Vec<Edge> = backwards.copied().collect();
            cycle.reverse();
            let first = (0..cycle.len()).min_by_key(|&at| cycle[at].to).unwrap_or(0);
            cycle.rotate_left(first);
            found.push(cycle);
        }
    }
    found
}
