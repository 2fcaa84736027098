//! Gives each instruction the times at which it enters the core, has its result and retires.

use rustc_hash::FxHashMap;

use super::Sampled;
use super::cache::{Cache, Lookup};
use super::code::{Access, Code, Kind};
use super::memory::{Intent, LINE_BYTES, Memory};
use super::predictor::Predictor;
use super::stores::{Bytes, Stores};
use super::times::{Event, Times};
use crate::cpu::Model;
use crate::cpu::file::Parameter::*;
use crate::isa::{Flow, Instruction};

const LARGEST_WINDOW: usize = 1024;
/// Cycles by which fetching may run ahead.
const FETCH_QUEUE: f32 = 8.0;
/// Retiring takes this share of the time of issuing. Without it, all that follows a stall would seem to be free.
const RETIRE_SHARE: f32 = 0.75;
/// Times start afresh from here, so that they keep their precision.
const LATEST: f32 = 16_384.0;

pub struct Core {
    blocks: Vec<Code>,
    /// The last block, whose branch is judged when the next is known.
    last: Option<usize>,
    predictor: Predictor,
    code_cache: Cache,
    resource_numbers: FxHashMap<u64, usize>,
    resources: Vec<Times>,
    back_end: BackEnd,
    /// When the front end has delivered all so far, and what it has fetched since the last taken branch.
    fetched: Times,
    straight_bytes: u32,
    straight_slots: u32,
    costs: Costs,
}

struct BackEnd {
    registers: [Times; 256],
    /// When the latest instruction entered, had its result and retired.
    entered: Times,
    done: Times,
    retired: Times,
    /// When each of the latest instructions retired.
    window: [Times; LARGEST_WINDOW],
    position: usize,
    window_slots: usize,
    memory: Memory,
    stores: Stores,
    /// When the first cache has served all vector loads, and all vector stores, so far.
    vector_ports: [Times; 2],
    /// For each of those: the cycles of one access, and the boundary across which it becomes two.
    vector_accesses: [(f32, u32); 2],
    rep_cycles: f32,
    rep_bytes: f32,
}

/// The front end's, in cycles.
struct Costs {
    misprediction: f32,
    taken_branch: f32,
    call: f32,
    indirect_jump: f32,
    line: f32,
    line_bits: u32,
    fetch_slots: u32,
    code_miss: f32,
}

impl Core {
    pub fn new(model: &Model) -> Box<Core> {
        let cycles = |parameter| model.core(parameter) as f32;
        Box::new(Core {
            blocks: Vec::new(),
            last: None,
            predictor: Predictor::new(model),
            code_cache: Cache::new(model.core(CodeKilobytes) * 1024.0 / f64::from(LINE_BYTES), 8.0),
            resource_numbers: FxHashMap::default(),
            resources: Vec::new(),
            back_end: BackEnd {
                registers: [Times::default(); 256],
                entered: Times::default(),
                done: Times::default(),
                retired: Times::default(),
                window: [Times::default(); LARGEST_WINDOW],
                position: 0,
                window_slots: (model.core(WindowSlots) as usize).clamp(1, LARGEST_WINDOW - 1),
                memory: Memory::new(model),
                stores: Stores::new(model),
                vector_ports: Default::default(),
                vector_accesses: [
                    (model.form_cycles("load v128") as f32, LINE_BYTES),
                    (cycles(StoreCommitCycles), if cycles(StorePairBytes) == 32.0 { 32 } else { LINE_BYTES }),
                ],
                rep_cycles: cycles(RepCycles),
                rep_bytes: cycles(RepBytes).max(1.0),
            },
            fetched: Times::default(),
            straight_bytes: 0,
            straight_slots: 0,
            costs: Costs {
                misprediction: cycles(MispredictionCycles),
                taken_branch: cycles(TakenBranchCycles),
                call: cycles(CallCycles),
                indirect_jump: cycles(IndirectJumpCycles),
                line: cycles(FetchLineCycles),
                line_bits: (model.core(FetchLineBytes) as u32).max(1).ilog2(),
                fetch_slots: (model.core(FetchWidth) as u32).max(1),
                code_miss: cycles(CodeMissCycles),
            },
        })
    }

    /// Gives the block's number. It must have an instruction, and addresses that no other object's code has.
    pub fn add_block(&mut self, instructions: &[Instruction], model: &Model) -> usize {
        let numbers = &mut self.resource_numbers;
        self.blocks.push(Code::new(instructions, model, |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        }));
        self.resources.resize(numbers.len(), Times::default());
        self.blocks.len() - 1
    }

    pub fn samples(&self, block: usize) -> u64 {
        self.blocks[block].samples
    }

    pub fn sampled(&self, block: usize) -> Sampled {
        self.blocks[block].sampled()
    }

    /// The next block does not follow from the last, as at a signal.
    pub fn interrupt(&mut self) {
        self.last = None;
    }

    /// The program has run on unseen.
    pub fn skip(&mut self) {
        self.interrupt();
        self.back_end.memory.skip();
    }

    /// Runs a block once, for `weight` executions. `words` start with those of its instructions.
    pub fn run(&mut self, block: usize, mut words: &[u32], weight: f64) {
        if let Some(last) = self.last.replace(block) {
            self.branch(last, self.blocks[block].address, weight);
        }
        self.fetch(block);
        let (code, back_end) = (&mut self.blocks[block], &mut self.back_end);
        let (mut entered, mut done) = (back_end.entered.max(self.fetched), back_end.done);
        let (mut retired, mut position) = (back_end.retired, back_end.position);
        for &(resource, cycles) in &code.demands {
            self.resources[resource] = self.resources[resource].max(entered) + cycles;
        }
        let mut accesses = code.accesses.iter_mut();
        for operation in &code.operations {
            position += usize::from(operation.window_slots);
            let room = back_end.window[position.wrapping_sub(back_end.window_slots) % LARGEST_WINDOW];
            entered = (entered + operation.issue_cycles).max(room);
            let ([a, b, c, d], at) = (operation.inputs, &back_end.registers);
            let ready =
                at[a as usize].max(at[b as usize]).max(at[c as usize].max(at[d as usize])).max(entered);
            done = ready + operation.latency;
            if operation.has_access
                && let Some(access) = accesses.next()
            {
                let times = [ready, retired];
                done = back_end.access(access, &mut words, &mut entered, times, operation.latency, weight);
            }
            let ([a, b, c, d], at) = (operation.outputs, &mut back_end.registers);
            (at[a as usize], at[b as usize], at[c as usize], at[d as usize]) = (done, done, done, done);
            retired = (retired + RETIRE_SHARE * operation.issue_cycles).max(done);
            back_end.window[position % LARGEST_WINDOW] = retired;
        }
        retired = retired.max(back_end.vector_ports[0]).max(back_end.vector_ports[1]);
        for &(resource, _) in &code.demands {
            retired = retired.max(self.resources[resource]);
        }
        back_end.window[position % LARGEST_WINDOW] = retired;
        code.samples += 1;
        code.weight += weight;
        (retired - back_end.retired).add_to(&mut code.cycles, weight);
        (back_end.entered, back_end.done, back_end.retired, back_end.position) =
            (entered, done, retired, position);
        if retired.real() > LATEST {
            self.restart_clock();
        }
    }

    #[inline(always)]
    fn fetch(&mut self, block: usize) {
        let Code { address, end, slots, .. } = self.blocks[block];
        self.fetched = self.fetched.max(self.back_end.entered + -FETCH_QUEUE);
        self.straight_bytes += (end - address) as u32;
        self.straight_slots += slots;
        for line in address / u64::from(LINE_BYTES)..end.div_ceil(LINE_BYTES.into()) {
            if self.code_cache.touch((line ^ line >> 32 << 20) as u32) != Lookup::Hit {
                self.fetched = self.fetched.held_by(Event::Miss, self.fetched + self.costs.code_miss);
            }
        }
    }

    /// Judges how the block `last` went on to `target`. Code is taken to lie at its best address.
    #[inline(always)]
    fn branch(&mut self, last: usize, target: u64, weight: f64) {
        let (code, predictor, costs) = (&mut self.blocks[last], &mut self.predictor, &self.costs);
        let (flow, end) = (code.exit.0, code.end);
        let is_taken = target != end || !matches!(flow, Flow::Next | Flow::Branch(..));
        let (is_foreseen, cycles) = match flow {
            Flow::Next | Flow::Stop => return,
            Flow::Branch(..) => (predictor.direction(end, is_taken), costs.taken_branch),
            Flow::Jump(_) => (true, costs.taken_branch),
            Flow::Call(_) => (true, costs.call),
            Flow::Return => (predictor.return_to(target), costs.call),
            Flow::IndirectJump | Flow::IndirectCall => {
                code.has_many_targets |= *code.first_target.get_or_insert(target) != target;
                (
                    predictor.target(end, target),
                    if code.has_many_targets { costs.indirect_jump } else { costs.call },
                )
            }
        };
        if matches!(flow, Flow::Call(_) | Flow::IndirectCall) {
            predictor.call(end);
        }
        if is_taken {
            predictor.take(end, target);
            let further_lines = (std::mem::take(&mut self.straight_bytes) - 1) >> costs.line_bits;
            let fetches =
                std::mem::take(&mut self.straight_slots).div_ceil(costs.fetch_slots).max(further_lines + 1);
            self.fetched = self.fetched + cycles.max(fetches as f32 * costs.line);
        }
        if !is_foreseen {
            let back_end = &mut self.back_end;
            self.fetched = self.fetched.held_by(Event::Misprediction, back_end.done + costs.misprediction);
            // The wait is the branch's, and not that of the code which comes next.
            let retired = back_end.retired.held_by(Event::Misprediction, self.fetched);
            (retired - back_end.retired).add_to(&mut code.cycles, weight);
            code.mispredictions += weight;
            back_end.retired = retired;
        }
    }

    fn restart_clock(&mut self) {
        let BackEnd { registers, entered, done, retired, window, vector_ports, memory, stores, .. } =
            &mut self.back_end;
        let now = *entered;
        let singles = [entered, done, retired, &mut self.fetched];
        let queues = registers.iter_mut().chain(window).chain(vector_ports).chain(&mut self.resources);
        for time in singles.into_iter().chain(queues).chain(memory.times()).chain(stores.times()) {
            *time = *time - now;
        }
    }
}

impl BackEnd {
    /// When an instruction with a memory operand has its result. Its other inputs are `ready`, and the one before it
    /// has `retired`.
    #[inline(always)]
    fn access(
        &mut self,
        access: &mut Access,
        words: &mut &[u32],
        entered: &mut Times,
        [ready, retired]: [Times; 2],
        latency: f32,
        weight: f64,
    ) -> Times {
        let mut word = || words.split_off_first().copied().unwrap_or(0);
        let [base, index] = access.address_inputs;
        let addressed = self.registers[base as usize].max(self.registers[index as usize]).max(*entered);
        let intent = match access.kind {
            Kind::Plain(intent) => intent,
            Kind::Update => Intent::Load,
            Kind::Repeated => {
                let bytes = f64::from(word().wrapping_sub(word())) * f64::from(access.bytes);
                access.site.events.repeated_bytes += weight * bytes;
                // Microcode holds up all that follows.
                *entered = self.repeat(bytes, *entered);
                return self.repeat(bytes, ready.max(addressed));
            }
        };
        let bytes =
            Bytes { address: word(), length: access.bytes, in_vectors: access.in_vectors, near: access.near };
        let served =
            self.memory.access(bytes.address, intent, &mut access.site, [*entered, addressed], weight);
        let mut result = ready + latency;
        if access.bytes >= 16 {
            let port = usize::from(intent == Intent::Store);
            let (cycles, boundary) = self.vector_accesses[port];
            let is_split = (bytes.address & (boundary - 1)) + bytes.length > boundary.max(bytes.length);
            self.vector_ports[port] =
                self.vector_ports[port].max(*entered) + if is_split { 2.0 * cycles } else { cycles };
        }
        if intent == Intent::Load {
            let (loaded, has_failed) = self.stores.load(bytes, served + access.load_latency);
            access.site.events.failed_forwards += if has_failed { weight } else { 0.0 };
            result = result.max(loaded + latency);
        }
        if intent == Intent::Store || access.kind == Kind::Update {
            self.stores.store(bytes, result.max(addressed), retired.max(result));
        }
        result.max(served)
    }

    /// When a `rep` instruction ends.
    fn repeat(&self, bytes: f64, start: Times) -> Times {
        let cached = start + (self.rep_cycles + bytes as f32 / self.rep_bytes);
        let lines = bytes as f32 / LINE_BYTES as f32;
        cached.held_by(Event::Miss, start + lines * self.memory.bulk_line_cycles(bytes))
    }
}
