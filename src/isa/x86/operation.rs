//! What holds for every instruction with one opcode. It is worked out when first needed.

use std::sync::{LazyLock, OnceLock};

use iced_x86::{Code, CpuidFeature, MemorySize, OpCodeOperandKind as Kind};

use super::Operation;
use super::forms::{Forms, register_kind};
use crate::isa::{Class, Vector, listed};

pub fn of(code: Code) -> &'static Operation {
    static KNOWN: LazyLock<Vec<OnceLock<Box<Operation>>>> =
        LazyLock::new(|| Code::values().map(|_| OnceLock::new()).collect());
    KNOWN[code as usize].get_or_init(|| Box::new(describe(code)))
}

// Each list holds mnemonics without AVX's leading `v`. A `*` at the end stands for any ending.
const NOPS: &str = "nop endbr32 endbr64 fnop reservednop zeroupper wait";
const SHUFFLES: &str = "pshuf* shuf* punpck* unpck* pack* perm* palignr align* pslldq psrldq pinsr* pextr* \
    insert* extract* broadcast* pbroadcast* movhlps movlhps movhp* movlp* movddup movshdup movsldup pmovzx* \
    pmovsx* pmovdb pmovdw pmovq* pmovwb pmovs* pmovus* blendp* pblendw pblendd compress* pcompress* expand* \
    pexpand* kunpck*";
const MOVES: &str = "mov movzx movsx movsxd movd movq movss movsd movsh movw movap* movup* movdq* movnt* lddqu \
    kmov* push pop leave cbw cwde cdqe xchg maskmovp* pmaskmov* fld fst fstp fxch";
const MULTIPLIES: &str = "mul* imul pmul* pmadd* fmul* fimul fmadd* fmsub* fnmadd* fnmsub* pclmul* pdp* dpp*";
const DIVIDES: &str = "div* idiv sqrt* fdiv* fidiv* fsqrt";
const COMPARES: &str = "cmp test bt comis* ucomis* ptest testp* kortest* ktest* fcomi* fucomi*";
const GATHERS: &str = "gather* pgather* scatter* pscatter*";
const VARIABLE: &str = "syscall sysenter int cpuid lfence mfence sfence pause rdtsc* rdrand rdseed rdpmc xsave* \
    xrstor* fxsave* fxrstor* xgetbv xbegin xend xabort clflush* clwb serialize tpause umwait fprem* fsin* fcos \
    fptan fpatan f2xm1 fyl2x*";
const BITWISE: &str = "pand* por* pxor* andp* andnp* orp* xorp* pternlog* ptest";
const MERGING: &str = "cvtsi2s* cvtusi2s* cvtsd2ss cvtss2sd sqrts* rcpss rsqrtss rcp14s* rsqrt14s* rounds* \
    rndscales* getexps* getmants* movss movsd movlp* movhp* movhlps";
const CANCELLING: &str =
    "xor sub pxor* xorp* pandn* andnp* psubb psubw psubd psubq psubs* psubus* pcmpgt* pcmpeq*";

fn describe(code: Code) -> Operation {
    let mnemonic = format!("{:?}", code.mnemonic()).to_lowercase();
    let stem = mnemonic.strip_prefix('v').unwrap_or(&mnemonic);
    let class = class(code, stem);
    let scalar = is_scalar(stem);
    let bytes = code.op_code().op_kinds().iter().map(|&kind| vector_bytes(kind)).max().unwrap_or(0);
    let typeless_move = class == Class::Move && (!scalar || listed("movd movq", stem));
    let typed = bytes == 0 || !(typeless_move || listed(BITWISE, stem));
    let lane_bytes = lane_bytes(code.op_code().memory_size(), stem).filter(|_| typed);
    Operation {
        class,
        vector: (bytes > 0 && !scalar).then_some(Vector { bytes, lane_bytes }),
        typed: typed && (bytes == 0 || lane_bytes.is_some()),
        merges_vector: bytes > 0 && listed(MERGING, stem),
        cancels: listed(CANCELLING, stem),
        extensions: code.cpuid_features().iter().filter_map(|&feature| extension(feature)).collect(),
        forms: Forms::default(),
        mnemonic,
    }
}

fn class(code: Code, stem: &str) -> Class {
    if code.is_string_instruction() {
        return Class::Move;
    }
    let lists = [
        (NOPS, Class::Nop),
        (GATHERS, Class::Gather),
        (SHUFFLES, Class::Shuffle),
        (MOVES, Class::Move),
        (MULTIPLIES, Class::Multiply),
        (DIVIDES, Class::Divide),
        (COMPARES, Class::Compare),
        ("cmov* fcmov* set* adc sbb", Class::ConditionalMove),
        (VARIABLE, Class::Variable),
    ];
    lists.into_iter().find(|(list, _)| listed(list, stem)).map_or(Class::Compute, |(_, class)| class)
}

/// Whether an instruction on vector registers uses their lowest lane alone.
fn is_scalar(stem: &str) -> bool {
    let scalar_ending = ["ss", "sd", "sh", "2si", "2usi"].iter().any(|ending| stem.ends_with(ending));
    listed("movd movq movw", stem) || scalar_ending && !listed("p* broadcast*", stem)
}

fn vector_bytes(kind: Kind) -> u16 {
    match (register_kind(kind), kind) {
        (Some("zmm"), _) | (_, Kind::mem_vsib32z | Kind::mem_vsib64z) => 64,
        (Some("ymm"), _) | (_, Kind::mem_vsib32y | Kind::mem_vsib64y) => 32,
        (Some("xmm"), _) => 16,
        (Some("mm"), _) => 8,
        _ => 0,
    }
}

/// The lanes of the source. A shift's memory operand is its count, so there the mnemonic tells.
fn lane_bytes(memory: MemorySize, stem: &str) -> Option<u8> {
    if listed("pslldq psrldq insertf* inserti* extractf* extracti* perm2* broadcastf* broadcasti*", stem) {
        return None;
    }
    if memory != MemorySize::Unknown && !listed("psll* psrl* psra*", stem) {
        return Some(memory.element_size() as u8).filter(|bytes| (1..=8).contains(bytes));
    }
    let endings = [("ps", 4), ("pd", 8), ("b", 1), ("w", 2), ("d", 4), ("q", 8)];
    endings.into_iter().find(|(ending, _)| stem.ends_with(ending)).map(|(_, bytes)| bytes)
}

/// The name of an extension, unless every x86-64 CPU runs its instructions, if only as no-ops.
pub fn extension(feature: CpuidFeature) -> Option<&'static str> {
    use CpuidFeature::*;
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        CpuidFeature::values().map(|feature| format!("{feature:?}").to_lowercase()).collect()
    });
    let universal = [
        INTEL8086,
        INTEL186,
        INTEL286,
        INTEL386,
        INTEL486,
        X64,
        CMOV,
        CPUID,
        CX8,
        CLFSH,
        FPU,
        FPU287,
        FPU387,
        FXSR,
        MMX,
        SSE,
        SSE2,
        MULTIBYTENOP,
        PAUSE,
        SYSCALL,
        TSC,
        CET_IBT,
        PREFETCHW,
        CLDEMOTE,
    ];
    (!universal.contains(&feature)).then(|| NAMES[feature as usize].as_str())
}
