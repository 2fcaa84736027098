//! The instruction type that every architecture decodes into.

use super::{Reg, RegSet};

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    pub mode: Mode,
    /// The key into CPU tables: the mnemonic, a blank, then the kinds of the operands.
    pub form: &'static str,
    /// The key to try where a table lacks `form`: the same operation on plain registers.
    pub plain_form: &'static str,
    /// The optional parts of the instruction set that it needs, such as `avx2`.
    pub extensions: &'static [&'static str],
    pub flow: Flow,
    pub class: Class,
    /// Data inputs, flags included. Registers that only form an address are in `memory`.
    pub reads: RegSet,
    pub writes: RegSet,
    /// The `reads` that only carry an old value through: the rest of a partly written register,
    /// or a destination that stays as it was for some inputs. These make false dependencies.
    pub merges: RegSet,
    /// One of the `reads` that may be needed later than the others: the addend of a multiply-add,
    /// or the vector into which a lane is put.
    pub accumulator: Option<Reg>,
    pub memory: Option<Access>,
    /// What is known of the integer results. All right-hand sides see the registers as they were
    /// before the instruction. Any other register in `writes` gets an unknown value.
    pub assignments: [Option<Assignment>; 2],
    /// The two values whose difference sets the flags, or that a compare-and-branch compares.
    pub comparison: Option<(Operand, Operand)>,
    /// Present when the instruction works on more than one lane or on a whole vector register.
    pub vector: Option<Vector>,
}

/// What earlier instructions say of how to read one, as `it` and `vsetvli` do. Each architecture gives
/// the bytes its own meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode(pub [u8; 3]);

impl Instruction {
    /// The mnemonic of bytes whose length is all that is known.
    pub const UNKNOWN: &str = ".insn";

    /// One that does nothing yet.
    pub fn plain(address: u64, length: u8, mode: Mode) -> Instruction {
        Instruction {
            address,
            length,
            mode,
            form: "",
            plain_form: "",
            extensions: &[],
            flow: Flow::Next,
            class: Class::Nop,
            reads: RegSet::EMPTY,
            writes: RegSet::EMPTY,
            merges: RegSet::EMPTY,
            accumulator: None,
            memory: None,
            assignments: [None; 2],
            comparison: None,
            vector: None,
        }
    }

    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }

    pub fn is_call(&self) -> bool {
        matches!(self.flow, Flow::Call(_) | Flow::IndirectCall)
    }

    /// How many loads or stores it stands for: more than one where it moves a pair of registers.
    pub fn accesses(&self) -> u32 {
        self.memory.map_or(0, |access| access.count.into())
    }

    pub fn mnemonic(&self) -> &'static str {
        &self.form[..self.form.bytes().position(|byte| byte == b' ').unwrap_or(self.form.len())]
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(u64),
    /// To the target if the condition holds, else to the next instruction.
    Branch(u64, Condition),
    /// To the address that the instruction reads from a register or from memory.
    IndirectJump,
    Call(u64),
    IndirectCall,
    Return,
    /// A trap: nothing follows.
    Stop,
}

impl Flow {
    pub fn may_run_on(self) -> bool {
        !matches!(self, Flow::Jump(_) | Flow::IndirectJump | Flow::Return | Flow::Stop)
    }
}

/// How the first value of the latest comparison must relate to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Sign, overflow, parity or a single bit.
    Other,
}

/// The kind of work that an instruction does, apart from any load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Nop,
    /// Copies or extends a value: plain loads and stores too.
    Move,
    /// Arithmetic, logic, shifts and conversions that no other class names.
    Compute,
    Multiply,
    /// Division and square root.
    Divide,
    /// Sets flags and nothing else.
    Compare,
    /// Enables the lanes whose index is below a count, so that a vector loop needs no remainder.
    /// It may be the loop's branch too.
    LaneMask,
    /// Turns a condition into a value, without a branch.
    ConditionalMove,
    /// Moves data between lanes, or into or out of one.
    Shuffle,
    /// A gather or a scatter.
    Gather,
    /// Any other instruction whose `flow` is not `Next`.
    Control,
    /// Its time depends on its data or on the system: `rep movs`, `syscall`, fences, atomics.
    Variable,
}

/// A memory operand at `base + index * scale + displacement`. An address relative to the
/// instruction is made absolute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub scale: u8,
    pub displacement: i64,
    /// The whole width; for a gather, one element's.
    pub bytes: u16,
    /// The width of one element, where the instruction says: 4 for `addps`, none for `movdqu`.
    pub element_bytes: Option<u8>,
    /// How many registers it fills or saves, side by side.
    pub count: u8,
    pub loads: bool,
    pub stores: bool,
}

impl Access {
    /// At no address yet.
    pub fn of(bytes: u16) -> Access {
        let (base, index, element_bytes) = (None, None, None);
        Access {
            base,
            index,
            scale: 1,
            displacement: 0,
            bytes,
            element_bytes,
            count: 1,
            loads: false,
            stores: false,
        }
    }

    pub fn registers(&self) -> RegSet {
        self.base.into_iter().chain(self.index).collect()
    }
}

/// A load that reads what a store wrote `trips` earlier. Both are places along one trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forward {
    pub store: usize,
    pub load: usize,
    pub trips: u32,
    /// The load needs bytes that the store does not have.
    pub straddles: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub to: Place,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Reg),
    /// The instruction's memory operand.
    Memory,
    /// Where an indirect jump goes, if that is not simply what it reads.
    Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Reg),
    /// A byte or halfword in a register, widened with its sign.
    Signed(Reg),
    /// The value that the instruction's memory operand holds.
    Memory,
    Constant(i64),
}

/// Integer results, ignoring wrap-around: widening a 32-bit value keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// The constant plus each operand times its factor.
    Sum {
        terms: [Option<(Operand, i64)>; 2],
        constant: i64,
    },
    /// A narrow value in memory, widened with its sign. Unsigned loads are sums of one term.
    SignedLoad,
    Product(Operand, Operand),
    And(Operand, Operand),
    ShiftRight(Operand, u8),
    /// Shifted left by 32 bits, from where a shift right will widen it with zeros.
    UpperHalf(Operand),
    /// `from & !mask | bits`, by which a wide constant is built in pieces.
    Replace {
        from: Operand,
        mask: i64,
        bits: i64,
    },
}

impl Value {
    /// Folds constants into the constant part, and a repeated operand into one term.
    pub(super) fn sum<const N: usize>(parts: [(Operand, i64); N], mut constant: i64) -> Value {
        let mut terms: [Option<(Operand, i64)>; 2] = [None; 2];
        for (operand, factor) in parts {
            match (operand, &mut terms) {
                (Operand::Constant(value), _) => constant = constant.wrapping_add(value.wrapping_mul(factor)),
                (_, [Some((first, total)), _]) if *first == operand => *total = factor.wrapping_add(*total),
                (_, [free @ None, _] | [_, free]) => *free = Some((operand, factor)),
            }
        }
        Value::Sum { terms, constant }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    /// The widest vector operand. See `Isa::with_vector_bytes` for scalable ones.
    pub bytes: u16,
    /// The width of the lanes that it computes; none for moves and bitwise operations.
    pub lane_bytes: Option<u8>,
}
