//! A Thumb instruction's form, its class of work, and the extensions that it needs.

use super::memory;
use super::operands::{Argument, Statement};
use crate::isa::{Class, Instruction, Vector, assembly, listed_in};

const CLASSES: &[(Class, &str)] = &[
    (Class::Nop, "nop"),
    (Class::Variable, "ldrex* strex* ldaex* stlex* dmb dsb isb svc bkpt wfi wfe"),
    (Class::LaneMask, "vctp letp"),
    (Class::Compare, "cmp cmn tst teq vcmp vcmpe vpt*"),
    (Class::ConditionalMove, "cs* sel vsel* vpsel"),
    (Class::Divide, "sdiv udiv vdiv vsqrt"),
    (Class::Shuffle, "vdup vrev* vld2* vld4* vst2* vst4* vmovn* vmovl*"),
    (
        Class::Move,
        "mov movs movw movt adr sxtb sxth uxtb uxth vmov vmrs vmsr ld* st* vld* vst* push pop vpush vpop pl*",
    ),
    (
        Class::Multiply,
        "mul muls mla mls smul* smla* smls* smm* smuad* smusd* umull umlal umaal vmul* vnmul vml* vnml* vfm* vfnm* vcmul \
         vcmla vqdm* vqrdm* vrmul* vrml*",
    ),
];

const DSP: &str = "q* sadd* ssub* sasx ssax sh* uadd* usub* uasx usax uh* uqadd* uqsub* uqasx uqsax usad* sel pkh* smulb* smult* \
    smulw* smlab* smlat* smlaw* smlad* smlalb* smlalt* smlald* smls* smm* smuad* smusd* umaal ssat16 usat16 sxta* uxta* \
    sxtb16 uxtb16";
const OF_VERSION_8_1: &str = "cs* dls wls le";
const SCALAR_HELIUM: &str =
    "lsll lsrl asrl sqshl* uqshl* srshr* urshr* sqrshr* uqrshl* dlstp wlstp letp lctp vctp vpst* vpnot";
/// The wide instructions that even a Cortex-M0 has.
const ALWAYS_WIDE: &str = "bl mrs msr dmb dsb isb udf";

pub fn describe(statement: &Statement, instruction: &mut Instruction) {
    let mut kinds: Vec<String> = statement.arguments.iter().map(kind).collect();
    // A core may pair narrow instructions alone.
    kinds.extend((instruction.length == 2).then(|| "narrow".into()));
    // Conditions all cost the same.
    let is_branch =
        statement.stem.len() == 3 && statement.stem.starts_with('b') && statement.label().is_some();
    let mnemonic = match statement.mnemonic {
        _ if is_branch && statement.stem != "blx" => "bcc",
        _ if statement.is("it*") => "it",
        _ if statement.is("vpst*") => "vpst",
        // It costs what its comparison does.
        mnemonic if statement.is("vpt*") => &mnemonic.replacen(statement.stem, "vcmp", 1),
        mnemonic => mnemonic,
    };
    instruction.form = assembly::form(mnemonic, &kinds);
    instruction.plain_form = instruction.form;

    let has_vectors = statement.registers().any(|each| each.file == 'q');
    instruction.class = match listed_in(CLASSES, statement.stem) {
        _ if memory::is_gathered(statement) => Class::Gather,
        Some(Class::Move) if has_vectors && statement.registers().any(|each| each.one_lane) => Class::Shuffle,
        class => class.unwrap_or(Class::Compute),
    };
    instruction.extensions = match () {
        _ if has_vectors || statement.is(SCALAR_HELIUM) => &["mve"],
        _ if statement.mnemonic.contains(".f64") => &["fp64"],
        _ if statement.is("v*") => &["fp"],
        _ if statement.is(OF_VERSION_8_1) => &["v8.1m"],
        _ if statement.is(DSP) => &["dsp"],
        _ if instruction.length == 4 && !statement.is(ALWAYS_WIDE) || statement.is("it* cbz cbnz") => {
            &["thumb2"]
        }
        _ => &[],
    };
    instruction.vector = has_vectors.then(|| match memory::access(statement) {
        // A load that widens has as many lanes as its result.
        Some(access) if instruction.class == Class::Move && access.bytes < 16 => {
            Vector { bytes: access.bytes, lane_bytes: access.element_bytes }
        }
        _ => Vector { bytes: 16, lane_bytes: statement.lane_bytes().filter(|_| statement.stem != "vmov") },
    });
}

fn kind(argument: &Argument) -> String {
    match argument {
        Argument::Register(register) => {
            format!("{}{}", register.file, if register.one_lane { "[i]" } else { "" })
        }
        Argument::Immediate(_) => "imm".into(),
        Argument::Label(_) => "label".into(),
        Argument::List(all) => format!("{{{}*{}}}", all.len(), all.first().map_or('r', |first| first.file)),
        Argument::Address(parts, written_back) => {
            let parts: Vec<String> =
                parts.iter().filter(|part| !matches!(part, Argument::Immediate(_))).map(kind).collect();
            format!("[{}]{}", parts.join(","), if *written_back { "!" } else { "" })
        }
        Argument::Shift(..) => "shift".into(),
        Argument::Word(_) => String::new(),
    }
}
