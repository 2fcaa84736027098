//! Where control goes after a Thumb instruction, and which registers it reads and writes.

use exarmo_aarch32::FlagEffect;

use super::memory;
use super::operands::{Argument, COUNTER, FLAGS, FLOAT_FLAGS, LINK, PREDICATE, Register, STACK, Statement};
use crate::isa::{Condition, Flow, Instruction, Reg, RegSet};

/// In the order of their codes.
pub const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

const WITHOUT_RESULT: &str = "cmp cmn tst teq vcmp vcmpe vpt* vctp cbz cbnz bx* blx* msr vmsr str strb strh strd strt strbt \
    strht stl stlb stlh vst* stm* push vpush";
const WITH_TWO_RESULTS: &str = "ldrd ldrexd umull* smull* umlal* umaal smlal* smlsld* lsll lsrl asrl *qshll *rshrl *qrshll \
    vaddlv* vmlalv* vmlaldav* vmlsldav* vrmlalvh* vrmlaldavh* vrmlsldavh* v*dup vshlc";
/// Those that add to their results.
const ACCUMULATING: &str = "umlal* umaal smlal* smlsld* vmla vmls vnmla vnmls vfma vfms vfnma vfnms vcmla vaddva vaddlva \
    vmlava vmlalva vm*dava vm*davax vrmlalvha vr*davha vr*davhax vabav vqdmlah vqrdmlah";
/// Those whose old results are an input in some other way.
const UPDATING: &str = "movt bfi bfc lsll lsrl asrl sqshl* uqshl* srshr* urshr* sqrshr* uqrshl* le letp vfmas vmlas vq*lash \
    vmaxv vminv vmaxav vminav vmaxnm*v vminnm*v vmaxa vmina vmaxnma vminnma vsli vsri vshlc vins v*nb v*nt";
/// Those that take their result for an input when they are written with two operands.
const BINARY: &str =
    "add adds sub subs adcs sbcs ands orrs eors bics lsls lsrs asrs rors vshl vqshl vrshl vqrshl";

pub fn condition(name: &str) -> Condition {
    match name {
        "eq" => Condition::Equal,
        "ne" => Condition::NotEqual,
        "lo" | "cc" => Condition::Below,
        "ls" => Condition::BelowOrEqual,
        "hi" => Condition::Above,
        "hs" | "cs" => Condition::AboveOrEqual,
        "lt" => Condition::Less,
        "le" => Condition::LessOrEqual,
        "gt" => Condition::Greater,
        "ge" => Condition::GreaterOrEqual,
        _ => Condition::Other,
    }
}

pub fn flow(statement: &Statement) -> Flow {
    let is = |at, wanted: Reg| statement.register(at).is_some_and(|register| register.first == wanted);
    let results = results(statement);
    let sets_counter =
        statement.arguments[results].iter().flat_map(Argument::registers).any(|each| each.first == COUNTER);
    let pops = || memory::access(statement).is_some_and(|access| access.base == Some(STACK));
    match (statement.stem, statement.label()) {
        _ if sets_counter && (pops() || statement.stem == "mov" && is(1, LINK)) => Flow::Return,
        _ if sets_counter => Flow::IndirectJump,
        ("bx" | "bxns", _) if is(0, LINK) => Flow::Return,
        ("bx" | "bxns" | "tbb" | "tbh", _) => Flow::IndirectJump,
        ("bl" | "blx", Some(target)) => Flow::Call(target),
        ("blx" | "blxns", None) => Flow::IndirectCall,
        ("udf", _) => Flow::Stop,
        ("b", Some(target)) => Flow::Jump(target),
        ("le", Some(target)) if !is(0, LINK) => Flow::Jump(target),
        ("le" | "letp", Some(target)) => Flow::Branch(target, Condition::Less),
        ("cbz" | "wls" | "wlstp", Some(target)) => Flow::Branch(target, Condition::Equal),
        ("cbnz", Some(target)) => Flow::Branch(target, Condition::NotEqual),
        (stem, Some(target)) if stem.starts_with('b') => Flow::Branch(target, condition(&stem[1..])),
        _ => Flow::Next,
    }
}

/// Whether it is written as `add r0, r1`, for `add r0, r0, r1`.
pub fn is_shortened(statement: &Statement) -> bool {
    statement.arguments.len() == 2 && statement.is(BINARY)
}

/// The positions of the operands that it writes.
fn results(statement: &Statement) -> std::ops::Range<usize> {
    let count = statement.arguments.len();
    let file = |at| statement.register(at).map(|register| register.file);
    let moves_pair = statement.stem == "vmov" && count > 2 && file(0) == file(1);
    match () {
        _ if statement.is(WITHOUT_RESULT) => 0..0,
        _ if statement.is("ldm* vldm*") => 1..count,
        _ if statement.is(WITH_TWO_RESULTS) && statement.stem != "vdup" || moves_pair => 0..2,
        _ => 0..count.min(1),
    }
}

/// `flags` is exarmo's word, for the instructions that it knows.
pub fn registers(statement: &Statement, flags: Option<FlagEffect>, instruction: &mut Instruction) {
    let set = |arguments: &[Argument]| {
        arguments
            .iter()
            .flat_map(Argument::registers)
            .fold(RegSet::EMPTY, |all, each| all | Register::parts(*each))
    };
    let results = results(statement);
    let skipped = if statement.is("stm* vstm*") { 1 } else { results.end };
    let (mut reads, mut writes) = (set(&statement.arguments[skipped..]), set(&statement.arguments[results]));
    let sets_lane = statement.register(0).is_some_and(|first| first.one_lane);
    if statement.is(ACCUMULATING) {
        instruction.accumulator = (writes - reads).iter().next();
        reads = reads | writes;
    } else if statement.is("mla mls smlad* smlsd* smmla* smmls* smlab* smlat* smlaw*") {
        let others = set(&statement.arguments[1..3]);
        instruction.accumulator = (reads - others).iter().next();
    } else if statement.is(UPDATING) || is_shortened(statement) || sets_lane {
        reads = reads | writes;
    } else if statement.is("v*dup") {
        reads = reads | set(&statement.arguments[1..2]);
    }

    let names = |word| statement.arguments.contains(&Argument::Word(word));
    let (names_mask, has_vectors) =
        (names("p0") || names("vpr"), statement.registers().any(|each| each.file == 'q'));
    let implied = [
        (flags.is_some_and(|flags| !flags.reads.is_empty()) || statement.is("cs*"), FLAGS, false),
        (flags.is_some_and(|flags| !flags.writes.is_empty()), FLAGS, true),
        (statement.is("vmrs") && !names_mask, FLOAT_FLAGS, false),
        (statement.is("vcmp vcmpe") && !has_vectors, FLOAT_FLAGS, true),
        (statement.is("vpsel vpnot vpst*") || statement.is("vmrs vstr") && names_mask, PREDICATE, false),
        (statement.is("vpnot vpt* vctp") || statement.is("vcmp") && has_vectors, PREDICATE, true),
        (statement.is("vmsr vldr") && names_mask, PREDICATE, true),
        (instruction.is_call(), LINK, true),
    ];
    for (_, register, is_written) in implied.into_iter().filter(|&(applies, ..)| applies) {
        if is_written { writes.insert(register) } else { reads.insert(register) }
    }
    if let Some((base, _)) = memory::step(statement) {
        writes = writes | base.parts();
    }
    (instruction.reads, instruction.writes) = (reads, writes);
}
