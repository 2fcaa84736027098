//! One object, with what is known of the functions that its code calls.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::Options;
use super::sketch::{Call, Sketch};
use super::sources::Texts;
use crate::binary::{self, DebugInfo, Function, Object, Producer};
use crate::cpu::Model;
use crate::flow::{Image, sweep};
use crate::isa::{Architecture, Flow, Instruction, Isa, Mode};
use crate::loops::{self, Digest, Flattened, Loop, Sources};

/// A function of more instructions is not spelled out where it is called.
const LONGEST_SPELLED: usize = 64;

/// How many levels of calls are followed.
pub const DEEPEST_CALL: usize = 3;

pub struct Reader<'a> {
    pub object: &'a Object<'a>,
    pub isa: &'static dyn Isa,
    pub model: &'a Model,
    pub options: &'a Options,
    pub debug: Option<DebugInfo<'a>>,
    pub texts: &'a Texts,
    /// For each function of the object, once it is found to be called.
    callees: Vec<OnceLock<Box<Called<'a>>>>,
    by_entry: FxHashMap<u64, usize>,
    /// The functions by name, for calls that go through the linker's tables.
    by_name: OnceLock<FxHashMap<&'a str, usize>>,
    pub warnings: Vec<String>,
}

/// A short function of the object that has no loops, as its callers see it.
pub struct Callee {
    pub cheapest: f64,
    /// Unknown if the time of something in it is.
    pub dearest: Option<f64>,
    /// With those of its own short callees.
    pub digest: Digest,
}

pub struct Called<'a> {
    never_returns: bool,
    /// Its instructions, if they are few and run straight to a return.
    straight: OnceLock<Option<Box<[Instruction]>>>,
    pub short: OnceLock<Option<Short<'a>>>,
    /// By how many levels of its own calls are followed. Each level asks only for lower ones, so recursion ends.
    pub priced: [OnceLock<Callee>; DEEPEST_CALL],
}

/// A short function that has no loops.
pub struct Short<'a> {
    pub sketch: Sketch<'a>,
    pub digest: Digest,
    /// With those on the way to an abort.
    pub calls: Vec<Call<'a>>,
}

/// What one object holds.
pub struct Reading {
    pub name: String,
    pub architecture: Architecture,
    pub usual_cpu: Option<&'static str>,
    pub linked: bool,
    pub producer: Producer,
    pub flushes_denormals: Option<bool>,
    pub functions: Vec<Found>,
    pub warnings: Vec<String>,
}

/// What one function holds. The parents of its loops are positions in `loops`.
#[derive(Default)]
pub struct Found {
    pub symbol: String,
    pub bytes: u64,
    pub digest: Digest,
    pub function: Option<loops::FunctionSummary>,
    pub sources: Sources,
    pub loops: Vec<Loop>,
    pub flattened: Vec<Flattened>,
    /// Why it was not analysed.
    pub warning: Option<String>,
}

impl Reading {
    pub fn empty(object: &Object) -> Reading {
        let (producer, flushes_denormals, functions, warnings) = Default::default();
        Reading {
            name: object.name.clone(),
            architecture: object.target.architecture,
            usual_cpu: object.target.usual_cpu,
            linked: object.linked,
            producer,
            flushes_denormals,
            functions,
            warnings,
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(
        object: &'a Object<'a>,
        model: &'a Model,
        options: &'a Options,
        texts: &'a Texts,
    ) -> Reader<'a> {
        let (debug, warnings) = match object.debug_info() {
            Ok(debug) => (debug, Vec::new()),
            Err(error) => (None, vec![format!("{error:#}")]),
        };
        let callees = object.functions.iter().map(|_| OnceLock::new()).collect();
        let isa = object.target.architecture.isa().with_vector_bytes(model.vector_bytes());
        let by_entry =
            object.functions.iter().enumerate().map(|(at, each)| (each.ranges[0].start, at)).collect();
        Reader {
            object,
            isa,
            model,
            options,
            debug,
            texts,
            callees,
            by_entry,
            by_name: OnceLock::new(),
            warnings,
        }
    }

    /// The name of the function that a call reaches, directly or through the linker's tables.
    pub fn callee(&self, call: &Instruction) -> Option<&'a str> {
        self.object.name_at(call_address(call)?)
    }

    /// The address that `objdump` shows: in an unlinked object, the offset into the section.
    pub fn shown(&self, address: u64) -> u64 {
        self.object.section_at(address).filter(|_| !self.object.linked).map_or(address, |(_, offset)| offset)
    }

    pub fn text(&self, instruction: &Instruction) -> String {
        let bytes = self.object.bytes_at(instruction.address).unwrap_or_default();
        match (instruction.flow, self.callee(instruction)) {
            (Flow::Call(_) | Flow::IndirectCall, Some(callee)) => {
                format!("{} {callee}", instruction.mnemonic())
            }
            _ => self.isa.text(bytes, self.shown(instruction.address), instruction.mode),
        }
    }

    /// The instructions of a short function without branches that `call` reaches in this object.
    pub fn straight_callee(&self, call: &Instruction) -> Option<&[Instruction]> {
        let at = self.local_callee(call).filter(|_| call.is_call())?;
        let entry = self.object.functions[at].ranges[0].start;
        self.called(at).straight.get_or_init(|| self.straight_code(entry).map(Into::into)).as_deref()
    }

    /// The position of the function that `call` reaches in this object.
    pub fn local_callee(&self, call: &Instruction) -> Option<usize> {
        let (mut target, functions) = (call_address(call)?, &self.object.functions);
        if call.memory.is_some_and(|slot| slot.registers().is_empty()) {
            target = self
                .object
                .pointer_at(target)
                .filter(|&to| self.object.function_at(to).is_some())
                .unwrap_or(target);
        }
        let by_name = || functions.iter().enumerate().map(|(at, function)| (&*function.name, at)).collect();
        match self.by_entry.get(&target) {
            Some(&at) => Some(at),
            None if self.object.function_at(target).is_some() => None,
            None => self.by_name.get_or_init(by_name).get(self.object.name_at(target)?).copied(),
        }
    }

    pub fn called(&self, at: usize) -> &Called<'a> {
        let function = &self.object.functions[at];
        self.callees[at].get_or_init(|| {
            let never_returns = binary::never_returns(&function.name) || self.has_no_way_out(function);
            let (straight, short, priced) = Default::default();
            Box::new(Called { never_returns, straight, short, priced })
        })
    }

    fn straight_code(&self, mut address: u64) -> Option<Vec<Instruction>> {
        let (mut code, mut mode) = (Vec::new(), Mode::default());
        while code.len() < LONGEST_SPELLED {
            let next = self.isa.decode_in(self.object.bytes_at(address)?, address, &mut mode)?;
            let flow = next.flow;
            address = next.end();
            code.push(next);
            if flow != Flow::Next {
                return (flow == Flow::Return).then_some(code);
            }
        }
        None
    }

    /// Whether no instruction of the function returns, or jumps where something else could.
    fn has_no_way_out(&self, function: &Function) -> bool {
        let inside = |target| function.ranges.iter().any(|range| range.contains(&target));
        let mut last = None;
        let mut way_out = false;
        sweep(self, &function.ranges, |bytes, std::ops::Range { start: address, .. }| {
            let (length, flow) = self.isa.scan(bytes, address)?;
            last = Some(flow).filter(|&flow| flow != Flow::Next).or(last);
            way_out |= match flow {
                Flow::Jump(target) | Flow::Branch(target, _) => !inside(target),
                flow => matches!(flow, Flow::Return | Flow::IndirectJump),
            };
            Some(length)
        });
        // Assembly routines may run on into the next one.
        !way_out && last.is_some_and(|flow| !matches!(flow, Flow::Branch(..)))
    }
}

/// The target of a direct call, or the fixed slot from which an indirect one reads its target.
fn call_address(call: &Instruction) -> Option<u64> {
    match call.flow {
        Flow::Call(target) | Flow::Jump(target) => Some(target),
        Flow::IndirectCall | Flow::IndirectJump => {
            call.memory.filter(|slot| slot.registers().is_empty()).map(|slot| slot.displacement as u64)
        }
        _ => None,
    }
}

impl Image for Reader<'_> {
    fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.object.bytes_at(address)
    }

    fn switches(&self, call: &Instruction) -> bool {
        self.callee(call).is_some_and(|name| name.starts_with("__gnu_thumb1_case_"))
    }

    fn never_returns(&self, call: &Instruction) -> bool {
        if let Some(at) = self.local_callee(call) {
            return self.called(at).never_returns;
        }
        self.callee(call).is_some_and(|name| {
            binary::never_returns(name)
                || self.debug.as_ref().is_some_and(|debug| debug.never_returns(call.address, name))
        })
    }
}
