//! The bound of a core that issues in program order.
//!
//! There an instruction that waits holds up all behind it, so the same instructions cost more or
//! less by their order, which no other bound sees. Nothing is reordered, so a few trips are simply
//! played through, noting when each register and port comes free.

use super::dependency::{address_step, forwards_to, load_latency};
use super::file::Parameter::{self, FlashWaitStates, LoadStall, TakenBranchStall};
use super::port_set::PortSet;
use super::price::Priced;
use super::{Limit, Model, positions};
use crate::isa::{Class, Flow, Reg, RegSet};
use crate::loops::BoundKind;

pub const IN_ORDER_BOUND: &str = "in-order stalls";
const SETTLING_TRIPS: u32 = 2;
/// A multiple of the short periods in which the pairing of instructions may repeat.
const TIMED_TRIPS: u32 = 4;

/// When a register's value is ready, and the position of the instruction that makes it.
#[derive(Clone, Copy)]
struct Pending {
    cycle: f64,
    producer: usize,
}

struct Core<'a> {
    model: &'a Model,
    code: &'a [Priced<'a>],
    cycle: f64,
    /// The issue slots taken in this cycle.
    slots: f64,
    /// The cycle in which the latest instruction writes its result.
    last_write: f64,
    results: [Option<Pending>; Reg::COUNT],
    ports_free: [f64; PortSet::BITS as usize],
    /// Whether each instruction has waited for a result, or been waited for.
    stalls: Vec<bool>,
}

pub fn stalls(model: &Model, code: &[Priced]) -> Limit {
    let (cycles, instructions) =
        if model.core(Parameter::InOrder) > 0.0 { play(model, code) } else { (0.0, vec![]) };
    Limit::new(BoundKind::Issue, IN_ORDER_BOUND, cycles, instructions)
}

fn play(model: &Model, code: &[Priced]) -> (f64, Vec<usize>) {
    let stalls = vec![false; code.len()];
    let mut core = Core {
        model,
        code,
        cycle: 0.0,
        last_write: 0.0,
        slots: 0.0,
        results: [None; _],
        ports_free: [0.0; _],
        stalls,
    };
    core.run(SETTLING_TRIPS);
    core.stalls.fill(false);
    let start = core.cycle;
    core.run(TIMED_TRIPS);
    let stalled: Vec<usize> = (0..code.len()).filter(|&at| core.stalls[at]).collect();
    let instructions = if stalled.is_empty() { positions(code, |_| true) } else { stalled };
    ((core.cycle - start) / f64::from(TIMED_TRIPS), instructions)
}

fn is_from_alu(each: &Priced) -> bool {
    each.instruction.memory.is_none() && !each.in_vectors
}

impl Core<'_> {
    fn run(&mut self, trips: u32) {
        for at in (0..trips).flat_map(|_| 0..self.code.len()) {
            self.wait_for_slots(&self.code[at]);
            self.wait_for_inputs(at);
            self.wait_for_turn(&self.code[at]);
            self.take_ports(&self.code[at]);
            self.record_results(at);
            self.slots += self.code[at].slots;
            self.stall_after(at);
        }
    }

    /// What a small core's pipeline and its flash memory lose between two instructions.
    fn stall_after(&mut self, at: usize) {
        let [this, next] = [at, (at + 1) % self.code.len()].map(|at| self.code[at].instruction);
        let [refill, load, wait_states] =
            [TakenBranchStall, LoadStall, FlashWaitStates].map(|parameter| self.model.core(parameter));
        let stall = match this.memory.filter(|access| access.loads) {
            // A low-overhead loop knows its branch beforehand, but not the code there.
            _ if this.end() != next.address && this.ends_hardware_loop() => wait_states,
            _ if this.end() != next.address => refill + wait_states,
            Some(access) => {
                let is_literal = access.base.is_none();
                f64::from(next.memory.is_none() && access.count == 1) * load
                    + f64::from(is_literal) * wait_states
            }
            None => 0.0,
        };
        if stall > 0.0 {
            let width = self.model.core(Parameter::IssueWidth);
            self.wait_until(self.cycle + (self.slots / width).ceil() + stall);
        }
    }

    fn wait_until(&mut self, cycle: f64) {
        if cycle > self.cycle {
            (self.cycle, self.slots) = (cycle, 0.0);
        }
    }

    /// An instruction's slots all lie in one cycle, unless it has more than a cycle holds.
    fn wait_for_slots(&mut self, each: &Priced) {
        let width = self.model.core(Parameter::IssueWidth);
        if self.slots + each.slots.min(width) > width {
            self.wait_until(self.cycle + (self.slots / width).ceil());
        }
    }

    fn wait_for_inputs(&mut self, at: usize) {
        let instruction = self.code[at].instruction;
        let address = instruction.memory.map_or(RegSet::EMPTY, |access| access.registers());
        let arrivals = (instruction.reads | address).iter().filter_map(|register| {
            let result = self.results[register.index()]?;
            Some((
                result.cycle + self.transit(&self.code[result.producer], &self.code[at], register),
                result.producer,
            ))
        });
        if let Some((cycle, producer)) = arrivals.max_by(|a, b| a.0.total_cmp(&b.0))
            && cycle > self.cycle
        {
            (self.stalls[at], self.stalls[producer]) = (true, true);
            self.wait_until(cycle);
        }
    }

    /// The cycles by which a consumer needs a value sooner or later than an integer addition does.
    fn transit(&self, producer: &Priced, consumer: &Priced, register: Reg) -> f64 {
        let is_flag = self.model.architecture.isa().flags().contains(register);
        let store_lead = self.model.core(Parameter::StoreDataLead);
        match consumer.instruction {
            late if forwards_to(producer.instruction, late, register) => {
                consumer.accumulator_latency - consumer.latency
            }
            store
                if store_lead > 0.0
                    && store.memory.is_some_and(|to| to.stores && !to.registers().contains(register)) =>
            {
                -store_lead
            }
            _ if is_from_alu(consumer)
                && address_step(producer.instruction).is_none_or(|(base, _)| base != register)
                && producer.instruction.memory.is_some() =>
            {
                -self.model.core(Parameter::LoadUseLead)
            }
            _ if !is_from_alu(producer) => 0.0,
            any if any.flow != Flow::Next || is_flag => self.model.core(Parameter::BranchInputLatency),
            early if early.memory.is_some() || early.class == Class::Multiply || consumer.in_vectors => {
                self.model.core(Parameter::EarlyInputLatency)
            }
            _ => 0.0,
        }
    }

    /// Results are written in program order, so a quick instruction waits behind a slow one. On most cores, stores
    /// have none to write, and the divider and the scalar multiply-adder write theirs apart.
    fn wait_for_turn(&mut self, each: &Priced) {
        let instruction = each.instruction;
        let is_scalar_multiply_add = instruction.accumulator.is_some() && instruction.vector.is_none();
        let writes_apart = self.model.core(Parameter::WritesOutOfOrder) > 0.0
            || each.in_vectors && (instruction.class == Class::Divide || is_scalar_multiply_add);
        let stores = instruction.memory.is_some_and(|access| access.stores);
        let store_latency = f64::from(stores) * self.model.core(Parameter::StoreLatency);
        if writes_apart
            || instruction.writes.is_empty() && instruction.flow == Flow::Next && store_latency == 0.0
        {
            return;
        }
        // A sum is forwarded to the next addition before it is written.
        let is_forwarded = is_from_alu(each)
            && !matches!(instruction.class, Class::Multiply | Class::Divide | Class::Control);
        let delay = if is_forwarded { self.model.core(Parameter::SumWriteDelay) } else { 0.0 };
        let latency = self.latency(each) + delay + store_latency;
        self.wait_until(self.last_write - latency);
        self.last_write = self.cycle + latency;
    }

    fn latency(&self, each: &Priced) -> f64 {
        let load = each.instruction.memory.filter(|access| access.loads);
        each.latency + load.map_or(0.0, |access| load_latency(self.model, each, &access))
    }

    fn take_ports(&mut self, each: &Priced) {
        for (set, _) in each.work() {
            self.wait_until(self.ports_free[self.soonest(set)]);
        }
        for (set, cycles) in each.work() {
            self.ports_free[self.soonest(set)] = self.cycle + cycles;
        }
    }

    fn soonest(&self, set: PortSet) -> usize {
        let members = (0..=set.ilog2() as usize).filter(|port| set >> port & 1 == 1);
        members.min_by(|&a, &b| self.ports_free[a].total_cmp(&self.ports_free[b])).unwrap_or(0)
    }

    fn record_results(&mut self, producer: usize) {
        let each = &self.code[producer];
        let latency = self.latency(each);
        for register in each.instruction.writes.iter() {
            self.results[register.index()] = Some(Pending { cycle: self.cycle + latency, producer });
        }
        if let Some((base, _)) = address_step(each.instruction) {
            let cycle = self.cycle + self.model.core(Parameter::AddressUpdateLatency);
            self.results[base.index()] = Some(Pending { cycle, producer });
        }
    }
}
