//! What holds for every instruction of one form. It is worked out when first needed.

use std::sync::OnceLock;

use exarmo_aarch64::{BranchKind, Encoding, Operand};

use super::Raw;
use super::forms::{self, Kind, Register};
use super::memory::Transfer;
use super::operand_role::OperandRole;
use super::registers::View;
use crate::isa::{Class, Vector, listed};

pub struct Operation {
    pub form: String,
    pub class: Class,
    /// By operand.
    pub roles: Vec<OperandRole>,
    pub transfer: Option<Transfer>,
    /// Whether it belongs to SVE.
    pub scalable: bool,
    /// Whether it signs or checks the return address without naming it.
    pub updates_link: bool,
    kinds: Vec<Kind>,
    /// Whether the lanes that its operands name say anything about the data.
    typed: bool,
    /// The next form of the same encoding.
    next: OnceLock<Box<Operation>>,
}

pub fn of(raw: &Raw, operands: &[Operand]) -> &'static Operation {
    static KNOWN: [OnceLock<Box<Operation>>; Encoding::COUNT] = [const { OnceLock::new() }; _];
    let mut kinds = [Kind::Unpriced; Raw::MAX_OPERANDS];
    kinds.iter_mut().zip(operands).for_each(|(kind, operand)| *kind = Kind::of(operand));
    let kinds = &kinds[..operands.len()];
    // An encoding has few forms, and a list of them can be read without a lock.
    let mut link = &KNOWN[raw.encoding() as usize];
    loop {
        let operation = link.get_or_init(|| Box::new(describe(raw, kinds)));
        if operation.kinds == kinds {
            return operation;
        }
        link = &operation.next;
    }
}

const NOPS: &str = "nop bti hint csdb";
const MOVES: &str = "mov movi movk movn movz mvni fmov movprfx sxtb sxth sxtw uxtb uxth uxtw";
const SHUFFLES: &str = "dup* ins insr ext extq zip* uzp* trn* tbl tblq tbx tbxq xtn* sxtl* uxtl* sunpk* uunpk* \
    splice compact last* clast*";
const MULTIPLIES: &str = "mul mneg mad madd msb msub mla mls smul* umul* pmul* smadd* umadd* smsub* umsub* \
    smnegl umnegl smla* umla* smls* umls* sqdm* sqrdm* fmul* fnm* fmad fmadd fmsb fmsub fml* fcmla cmla \
    bfml* *dot *mmla";
const DIVIDES: &str = "sdiv* udiv* fdiv* fsqrt";
const COMPARES: &str = "cmp cmn tst ccmp ccmn fcmp fcmpe fccmp* ptest cterm*";
const SELECTS: &str = "csel csinc csinv csneg cinc cinv cneg fcsel";
const SYSTEM: &str = "svc hvc smc dmb dsb isb sb dc ic at tlbi* sys* msr* wfe* wfi* yield clrex";
const BITWISE: &str = "and orr orn eor eor3 bcax bic mvn not bsl bit bif ext";

/// Their first operand is no destination. Nor is that of a store, a comparison or a branch.
const WITHOUT_DESTINATION: &str = "msr* dc ic at tlbi* sys sysp cfp cpp dvp cosp rmif setf8 setf16 wrffr wfet wfit \
    cmpp apas gcspushm gcsss1 trcit";
const ADD_TO_FIRST: &str = "mla mls fmla* fmls* fnmla fnmls smla* umla* smls* umls* sqdmla* sqdmls* sqrdmla* \
    sqrdmls* sqrdcmlah fcmla cmla bfmla* bfmls* *dot *mmla saba* uaba* sadalp uadalp ssra usra srsra ursra";
const ADD_LAST: &str = "madd msub smaddl umaddl smsubl umsubl fmadd fmsub fnmadd fnmsub";
const UPDATE_FIRST: &str = "movk chkfeat bfi bfc bfm bfxil bsl bit bif sli sri tbx tbxq suqadd usqadd aese aesd sha1c sha1m \
    sha1p sha1su* sha256* sha512* sm3partw* sm3tt* sm4e pacd* paci* autd* auti* xpac* inc* dec* sqinc* \
    sqdec* uqinc* uqdec* insr mad msb fmad fmsb fnmad fnmsb adcl* sbcl* *clamp";
/// They fill the upper half of a vector or, in SVE, every second lane.
const MERGE_INTO_FIRST: &str = "*xtn2 *xtun2 *shrn2 *shrun2 *hn2 *cvtn2 fcvtxn2 *xtnt *xtunt *shrnt *shrunt *hnt \
    *cvtnt fcvtxnt eorbt eortb";
/// They depend on the length of SVE's vectors, though they name none.
const COUNT_LANES: &str =
    "cntb cnth cntw cntd inc* dec* sqinc* sqdec* uqinc* uqdec* addvl addpl rdvl setffr cterm*";

fn describe(raw: &Raw, kinds: &[Kind]) -> Operation {
    let mnemonic = raw.mnemonic().name();
    let transfer = Transfer::of(mnemonic, kinds);
    let class = class(mnemonic, kinds, transfer.as_ref());
    let roles = match &transfer {
        Some(transfer) => transfer.roles(mnemonic, kinds),
        None if class == Class::Compare || raw.branch().kind != BranchKind::None => {
            vec![OperandRole::Input; kinds.len()]
        }
        None => roles(mnemonic, kinds),
    };
    let is_scalable = |register: &Register| matches!(register.view, View::Scalable | View::Predicate);
    Operation {
        form: forms::spell(mnemonic, kinds),
        class,
        roles,
        scalable: kinds.iter().filter_map(Kind::register).any(is_scalable) || listed(COUNT_LANES, mnemonic),
        updates_link: listed("paci*sp paci*z auti*sp auti*z xpaclri", mnemonic),
        typed: match &transfer {
            Some(transfer) => transfer.typed,
            None => class != Class::Move && !listed(BITWISE, mnemonic),
        },
        transfer,
        kinds: kinds.into(),
        next: OnceLock::new(),
    }
}

fn class(mnemonic: &str, kinds: &[Kind], transfer: Option<&Transfer>) -> Class {
    let registers = || kinds.iter().filter_map(Kind::register);
    let moves_a_lane = registers().any(|register| register.one_lane);
    let on_vectors = registers().any(|register| register.arrangement.is_some());
    match transfer {
        Some(transfer) if transfer.atomic => return Class::Variable,
        Some(_) if kinds.iter().any(Kind::is_gathered) => return Class::Gather,
        Some(_) => return if moves_a_lane { Class::Shuffle } else { Class::Move },
        None if moves_a_lane && listed("*mov", mnemonic) => return Class::Shuffle,
        None if on_vectors && listed("rev*", mnemonic) => return Class::Shuffle,
        None => {}
    }
    let lists = [
        (NOPS, Class::Nop),
        (MOVES, Class::Move),
        (SHUFFLES, Class::Shuffle),
        (MULTIPLIES, Class::Multiply),
        (DIVIDES, Class::Divide),
        (COMPARES, Class::Compare),
        ("whilelo whilelt whilele whilels", Class::LaneMask),
        (SELECTS, Class::ConditionalMove),
        (SYSTEM, Class::Variable),
    ];
    lists.into_iter().find(|(list, _)| listed(list, mnemonic)).map_or(Class::Compute, |(_, class)| class)
}

/// The roles in an instruction that computes. SVE's destructive forms name their destination twice.
fn roles(mnemonic: &str, kinds: &[Kind]) -> Vec<OperandRole> {
    let mut roles = vec![OperandRole::Input; kinds.len()];
    let destination = kinds.iter().position(|kind| *kind != Kind::Unpriced).unwrap_or(0);
    let Some(first) = kinds.get(destination).and_then(Kind::register) else { return roles };
    let keeps_inactive = kinds.iter().filter_map(Kind::register).any(|each| each.predication == Some('m'));
    let sets_some_bits = listed("orr bic", mnemonic) && kinds.get(1) == Some(&Kind::Immediate);
    roles[destination] = match mnemonic {
        _ if listed(WITHOUT_DESTINATION, mnemonic) => OperandRole::Input,
        _ if listed(ADD_TO_FIRST, mnemonic) => OperandRole::Accumulator,
        _ if listed(UPDATE_FIRST, mnemonic) || sets_some_bits => OperandRole::Update,
        _ if first.one_lane || keeps_inactive || listed(MERGE_INTO_FIRST, mnemonic) => OperandRole::Merge,
        _ => OperandRole::Output,
    };
    if listed(ADD_LAST, mnemonic) {
        roles[kinds.len() - 1] = OperandRole::Addend;
    } else if listed("crc32*", mnemonic) {
        roles[1] = OperandRole::Addend;
    }
    roles
}

impl Operation {
    pub fn vector(&self, scalable_bytes: u16) -> Option<Vector> {
        let mut vector: Option<Vector> = None;
        for register in self.kinds.iter().filter_map(Kind::register).filter(|register| !register.one_lane) {
            let bytes = match register.view {
                View::Scalar(16) => 16,
                View::Neon => register.arrangement.and_then(|lanes| lanes.bits()).map_or(16, |bits| bits / 8),
                View::Scalable => scalable_bytes,
                _ => continue,
            };
            // The lanes are those of the last source.
            let lane_bytes = register.lane_bytes().filter(|&bytes| self.typed && bytes <= 8);
            vector =
                Some(Vector { bytes: vector.map_or(bytes, |widest| widest.bytes.max(bytes)), lane_bytes });
        }
        vector
    }
}
