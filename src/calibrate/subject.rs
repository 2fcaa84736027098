//! Turns an instruction form into code: independent copies for throughput, and chains for latency.

use iced_x86::Register;
use iced_x86::code_asm::*;

use super::kernel::{Kernel, STORES, assemble, fillers};
use crate::cpu::access_form;
use crate::isa::x86::samples::{File, Operands, Sample};
use crate::isa::x86::{self, X86};
use crate::isa::{Class, Flow, Instruction, Isa, Reg, RegSet};

/// Mnemonics that trap, reach beyond the core, or use memory that their operands do not name.
const UNTIMED: &[&str] = &[
    "in",
    "out",
    "lar",
    "lsl",
    "verr",
    "verw",
    "sldt",
    "smsw",
    "str",
    "lfs",
    "lgs",
    "lss",
    "push",
    "pop",
    "maskmovdqu",
    "vmaskmovdqu",
    "cmpxchg",
    "reservednop",
];
const TIMED_WITHOUT_OPERANDS: &[&str] = &["cdq", "cqo", "cdqe", "cwde", "nop"];
const RAX: Reg = Reg(0);
const RDX: Reg = Reg(2);
const RSI: Reg = Reg(6);
const ZERO_VECTOR: u32 = 4;

/// The destinations that copies of an instruction take in turn.
#[derive(Clone, Copy)]
pub enum Pool {
    All,
    /// These two share no register, for the two instructions of a mix.
    First,
    Second,
}

impl Pool {
    fn registers(self, file: File) -> &'static [u32] {
        let (all, first): (&[u32], _) = match file {
            File::General => (&[8, 9, 10, 5, 11, 12, 14], 4),
            File::Vector => (&[5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], 9),
            File::Mask => (&[2, 3, 4, 5, 6], 4),
        };
        match self {
            Pool::All => all,
            Pool::First => &all[..first],
            Pool::Second => &all[first..],
        }
    }
}

/// A form that is safe to run.
pub struct Subject {
    sample: Sample,
    /// Each operand's register file, if its register can be chosen.
    files: Vec<Option<File>>,
    /// Runs before each copy, to renew the inputs that the last one used up.
    renewal: Vec<u8>,
    pub renewal_slots: usize,
}

/// A chain of an instruction, in which each copy waits for the one before.
pub struct Chain {
    pub kernel: Kernel,
    /// What else lies on the chain.
    pub detour: Detour,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detour {
    None,
    Load,
    VectorLoad,
    /// A move that brings the result back between a vector and a general register.
    Transfer,
}

impl Subject {
    pub fn new(sample: Sample) -> Option<Subject> {
        let (instruction, files) = (&sample.instruction, sample.files()?);
        let mnemonic = instruction.mnemonic();
        let ordinary = instruction.flow == Flow::Next
            && instruction.class != Class::Variable
            && (files.iter().any(Option::is_some) || TIMED_WITHOUT_OPERANDS.contains(&instruction.form))
            && instruction.memory.is_none_or(|access| access.base == Some(RSI) && access.loads != access.stores)
            && !UNTIMED.contains(&mnemonic)
            && !mnemonic.contains("movnt")
            // The dividend would overflow a byte, and memory holds no divisor.
            && !(mnemonic.ends_with("div") && (instruction.form.ends_with('8') || instruction.memory.is_some()));
        let mut subject = Subject { sample, files, renewal: Vec::new(), renewal_slots: 0 };
        let copy = subject.copy(Pool::First, 0).filter(|_| ordinary)?;
        subject.plan_renewal(&copy.instruction)?;
        Some(subject)
    }

    pub fn instruction(&self) -> &Instruction {
        &self.sample.instruction
    }

    /// `None` if it overwrites a register that other copies, or the loop, rely on.
    fn plan_renewal(&mut self, copy: &Instruction) -> Option<()> {
        let destination = self.writes_first().map(|file| file.register(Pool::First.registers(file)[0]));
        let others = copy.writes - destination.into_iter().collect();
        let renewable = x86::FLAGS | [RAX, RDX].into_iter().collect();
        let carried = others & copy.reads;
        let mut renewals = Vec::new();
        if copy.class == Class::Gather {
            let vex = self.files.len() == 3;
            renewals
                .push(assemble(|a| if vex { a.vpcmpeqd(ymm3, ymm4, ymm4) } else { a.kxnorw(k7, k0, k0) }));
        } else if !(others - renewable).is_empty() {
            return None;
        }
        if carried.contains(RAX) {
            renewals.push(assemble(|a| a.mov(eax, r13d)));
        }
        if !(carried & (renewable - RegSet::from_iter([RAX]))).is_empty() {
            renewals.push(fillers(1));
        }
        (self.renewal_slots, self.renewal) = (renewals.len(), renewals.concat());
        Some(())
    }

    /// Operands that read only constants.
    fn operands(&self) -> Operands {
        let mut operands = self.sample.operands;
        for (position, register) in operands.registers.iter_mut().enumerate() {
            *register = match self.files.get(position) {
                Some(Some(File::General)) => [1, 3, 1, 3, 3][position],
                Some(Some(File::Vector)) => [2, 1, 3, 2, 2][position],
                Some(Some(File::Mask)) => position as u32 % 2,
                // This is a gather's index, if anything.
                _ => ZERO_VECTOR,
            };
        }
        if self.instruction().memory.is_some_and(|access| access.stores) {
            operands.displacement = STORES;
        }
        operands
    }

    fn with(&self, mut operands: Operands) -> Option<Sample> {
        let (form, count) = (self.instruction().form, self.files.len());
        if form.ends_with("same") {
            operands.registers[count - 1] = operands.registers[count - 2];
        }
        Sample::new(self.sample.code, operands).filter(|sample| sample.instruction.form == form)
    }

    /// The copy that writes the pool's register number `turn`. A form that writes none has one copy.
    fn copy(&self, pool: Pool, turn: usize) -> Option<Sample> {
        let mut operands = self.operands();
        match self.writes_first() {
            Some(file) => operands.registers[0] = *pool.registers(file).get(turn)?,
            None if turn > 0 => return None,
            None => {}
        }
        self.with(operands)
    }

    /// Independent copies, one for each destination in the pool.
    pub fn copies(&self, pool: Pool) -> Vec<Vec<u8>> {
        let copies = (0..).map_while(|turn| self.copy(pool, turn));
        copies.map(|copy| [&self.renewal[..], &copy.bytes].concat()).collect()
    }

    /// A kernel whose unit is `count` copies followed by `others`, which are taken in turn.
    pub fn among(&self, count: usize, others: &[Vec<u8>], other_count: usize) -> Kernel {
        const MOST_INSTRUCTIONS: usize = 300;
        let copies = self.copies(if others.is_empty() { Pool::All } else { Pool::First });
        let units = copies.len().min(MOST_INSTRUCTIONS / (count + other_count)).max(1);
        let (mut copies, mut others) = (copies.iter().cycle(), others.iter().cycle());
        let mut pattern = Vec::new();
        for _ in 0..units {
            pattern.extend(copies.by_ref().take(count).chain(others.by_ref().take(other_count)).flatten());
        }
        self.kernel(pattern, units)
    }

    fn kernel(&self, pattern: Vec<u8>, units: usize) -> Kernel {
        Kernel { setup: self.setup(), pattern, units, wide: self.is_wide(), ..Kernel::default() }
    }

    /// Whether one of its operands is a register of this file.
    pub fn names(&self, file: File) -> bool {
        self.files.contains(&Some(file))
    }

    /// The table's names for its load and its store.
    pub fn accesses(&self) -> impl Iterator<Item = &'static str> {
        [false, true].into_iter().filter_map(|stores| access_form(&X86, self.instruction(), stores))
    }

    pub fn is_wide(&self) -> bool {
        self.instruction().form.contains("zmm")
    }

    fn setup(&self) -> Vec<u8> {
        if self.sample.operands.masked { assemble(|a| a.kxnorw(k7, k0, k0)) } else { Vec::new() }
    }

    fn writes_first(&self) -> Option<File> {
        let file = self.files.first().copied().flatten()?;
        self.instruction().writes.contains(file.register(self.sample.operands.registers[0])).then_some(file)
    }

    /// A chain from an ordinary input to the result.
    pub fn chain(&self) -> Option<Chain> {
        let instruction = self.instruction();
        let Some(file) = self.writes_first() else {
            // `mul` and `div` chain through `rax`.
            let chains = (instruction.reads & instruction.writes).contains(RAX);
            return Some(self.repeated(
                &[self.with(self.operands()).filter(|_| chains)?.bytes],
                1,
                Detour::None,
            ));
        };
        let (a, b) = (Pool::All.registers(file)[0], Pool::All.registers(file)[1]);
        let sources = || (1..self.files.len()).filter_map(|position| Some((position, self.files[position]?)));
        let source = sources().find(|(_, other)| *other != file).or_else(|| sources().next());
        let link = |to, position: usize, from| {
            let mut operands = self.operands();
            operands.registers[position] = from;
            operands.registers[0] = to;
            Some(self.with(operands)?.bytes)
        };
        Some(match source {
            _ if instruction.class == Class::Gather => {
                let links = [link(a, 1, b)?, link(b, 1, a)?].map(|link| [&self.renewal[..], &link].concat());
                let chain = self.repeated(&links, 2, Detour::VectorLoad);
                let zeroed =
                    chain.kernel.after(|a| [xmm5, xmm6].into_iter().try_for_each(|r| a.vpxor(r, r, r)));
                Chain { kernel: zeroed, ..chain }
            }
            None if instruction.mnemonic() == "lea" => {
                let mut operands = Operands { base: Register::R8, ..self.operands() };
                operands.registers[0] = 8;
                self.repeated(&[self.with(operands)?.bytes], 1, Detour::None)
            }
            Some((position, _)) if instruction.form.ends_with("same") => {
                self.repeated(&[link(a, position, a)?], 1, Detour::None)
            }
            None if instruction.memory.is_some() && file == File::General && instruction.reads.is_empty() => {
                let mut operands = Operands { index: Some((Register::R8, 1)), ..self.operands() };
                operands.registers[0] = 8;
                self.repeated(&[self.with(operands)?.bytes], 1, Detour::Load)
            }
            None => {
                self.repeated(&[link(a, 0, a).filter(|_| !instruction.reads.is_empty())?], 1, Detour::None)
            }
            Some((position, from)) if from == file => {
                self.repeated(&[link(a, position, b)?, link(b, position, a)?], 2, Detour::None)
            }
            Some((position, from)) => {
                let back = way_back(file, from)?;
                self.repeated(&[link(a, position, Pool::All.registers(from)[0])?, back], 1, Detour::Transfer)
            }
        })
    }

    /// A chain through the accumulator alone.
    pub fn accumulator_chain(&self) -> Option<Chain> {
        self.instruction().accumulator.filter(|_| self.writes_first() == Some(File::Vector))?;
        let mut operands = self.operands();
        let vectors = self.files.iter().take_while(|file| **file == Some(File::Vector)).count();
        operands.registers[..vectors].fill(Pool::All.registers(File::Vector)[0]);
        Some(self.repeated(&[self.with(operands)?.bytes], 1, Detour::None))
    }

    fn repeated(&self, links: &[Vec<u8>], units: usize, detour: Detour) -> Chain {
        Chain { kernel: self.kernel(links.concat(), units), detour }
    }
}

/// A move between the first registers of two files' pools.
fn way_back(from: File, to: File) -> Option<Vec<u8>> {
    match (from, to) {
        (File::Vector, File::General) => Some(assemble(|a| a.vmovq(r8, xmm5))),
        (File::General, File::Vector) => Some(assemble(|a| a.vmovq(xmm5, r8))),
        _ => None,
    }
}

pub fn decode(mut bytes: &[u8], mut address: u64) -> Vec<Instruction> {
    std::iter::from_fn(|| {
        let instruction = X86.decode(bytes, address)?;
        (bytes, address) = (&bytes[instruction.length.into()..], instruction.end());
        Some(instruction)
    })
    .collect()
}
