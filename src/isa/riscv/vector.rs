//! What RISC-V's vector instructions do, under the type that the last `vsetvli` chose.
//!
//! A length that a register asks for is taken to be the longest, as it is in all but a loop's last trips.

use super::operands::{Argument, FIRST_VECTOR, Statement, VECTOR_TYPE};
use super::{RiscV, scalar_form};
use crate::isa::{
    Access, Assignment, Class, Instruction, Mode, Operand, Place, Reg, RegSet, Value, Vector, assembly,
    listed, listed_in,
};

/// By eighths of a register, in powers of two.
pub const GROUPS: [&str; 7] = ["mf8", "mf4", "mf2", "m1", "m2", "m4", "m8"];
pub const ELEMENTS: [&str; 4] = ["e8", "e16", "e32", "e64"];

const MULTIPLY_ADDS: &str = "vmacc.* vnmsac.* vmadd.* vnmsub.* vwmacc* vfmacc.* vfnmacc.* vfmsac.* vfnmsac.* \
    vfmadd.* vfnmadd.* vfmsub.* vfnmsub.* vfwmacc.* vfwnmacc.* vfwmsac.* vfwnmsac.*";

const CLASSES: &[(Class, &str)] = &[
    (
        Class::Gather,
        "vlse8.v vlse16.v vlse32.v vlse64.v vsse8.v vsse16.v vsse32.v vsse64.v vlux* vlox* vsux* vsox* vlsseg* vssseg*",
    ),
    (
        Class::Shuffle,
        "vlseg* vsseg* vslide* vfslide* vrgather* vcompress.* vmv.x.s vmv.s.x vfmv.f.s vfmv.s.f",
    ),
    (Class::Move, "vmv.v.* vfmv.v.f vmv*r.v vl*.v vse*.v vsm.v vs*r.v"),
    (Class::Multiply, "vmul* vwmul* vsmul.* vfmul.* vfwmul.*"),
    (Class::Multiply, MULTIPLY_ADDS),
    (Class::Divide, "vdiv* vrem* vfdiv.* vfrdiv.* vfsqrt.v"),
    (Class::ConditionalMove, "vmerge.* vfmerge.*"),
];

/// Positions in `ELEMENTS` and `GROUPS`, and the length if it is a constant.
#[derive(Clone, Copy)]
pub struct Type {
    pub element: u8,
    pub group: u8,
    pub length: Option<u8>,
}

impl Type {
    fn of(Mode([element, group, length]): Mode) -> Type {
        // Where no `vsetvli` was seen, the commonest.
        let (element, group) = element.checked_sub(1).map_or((2, 3), |element| (element, group));
        Type { element, group, length: length.checked_sub(1) }
    }

    pub fn mode(self) -> Mode {
        Mode([self.element + 1, self.group, self.length.map_or(0, |length| length + 1)])
    }

    fn lanes(self, isa: &RiscV) -> u16 {
        let most = (isa.vector_bytes << self.group >> 3 >> self.element).max(1);
        self.length.map_or(most, |length| most.min(length.max(1).into()))
    }
}

pub fn lift(isa: &RiscV, statement: &Statement, instruction: &mut Instruction, mode: &mut Mode) {
    instruction.extensions = &["v"];
    if statement.is("vset*") {
        return set_type(isa, statement, instruction, mode);
    }
    let (kind, name) = (Type::of(*mode), statement.mnemonic);
    let whole_registers = statement.is("vmv*r.v vl1r* vl2r* vl4r* vl8r* vs*r.v").then(|| numbers(name)[0]);
    let (group, element) = (GROUPS[usize::from(kind.group)], ELEMENTS[usize::from(kind.element)]);
    instruction.plain_form = assembly::form(name, &[if whole_registers.is_some() { "" } else { group }]);
    instruction.form = match whole_registers.is_some() || element == "e32" {
        true => instruction.plain_form,
        false => assembly::form(name, &[group, element]),
    };
    instruction.class = listed_in(CLASSES, name).unwrap_or(Class::Compute);

    // Loads and stores name their own width, unless that is their index's.
    let is_indexed = statement.is("vlux* vlox* vsux* vsox*");
    let own_bytes =
        numbers(name).last().map(|bits| bits / 8).filter(|_| statement.address().is_some() && !is_indexed);
    let lane_bytes = own_bytes.unwrap_or(1 << kind.element).max(1);
    let fields = if name.contains("seg") { numbers(name)[0] } else { 1 };
    let vector = match whole_registers {
        Some(count) => Vector { bytes: count * isa.vector_bytes, lane_bytes: None },
        None if statement.is("vlm.v vsm.v") => {
            Vector { bytes: kind.lanes(isa).div_ceil(8), lane_bytes: None }
        }
        None => Vector { bytes: kind.lanes(isa) * lane_bytes, lane_bytes: Some(lane_bytes as u8) },
    };
    instruction.vector = Some(vector);
    instruction.memory = statement.address().map(|(base, _)| Access {
        base,
        index: statement.register(2).filter(|_| is_indexed),
        element_bytes: vector.lane_bytes,
        loads: statement.has_result(),
        stores: !statement.has_result(),
        ..Access::of(fields * if instruction.class == Class::Gather { lane_bytes } else { vector.bytes })
    });

    let Some(first) = statement.register(0).filter(|first| first.0 >= FIRST_VECTOR) else {
        return instruction.reads.insert(VECTOR_TYPE);
    };
    // Otherwise a group is known by its first register, which is how compilers use it.
    let count =
        whole_registers.unwrap_or(if fields > 1 { fields << kind.group.saturating_sub(3) } else { 1 });
    let named = RegSet::range(first.0, (first.0 + count as u8).min(VECTOR_TYPE.0));
    match statement.has_result() {
        true => instruction.writes = named,
        false => instruction.reads = instruction.reads | named,
    }
    if listed(MULTIPLY_ADDS, name) {
        let adds_to_result = name.contains("acc") || name.contains("sac");
        instruction.accumulator = statement.register(if adds_to_result { 0 } else { 2 });
        instruction.reads.insert(first);
    } else if statement.is("vslideup.*") {
        instruction.reads.insert(first);
    }
    if whole_registers.is_none() {
        instruction.reads.insert(VECTOR_TYPE);
    }
}

fn set_type(isa: &RiscV, statement: &Statement, instruction: &mut Instruction, mode: &mut Mode) {
    let form = scalar_form(statement);
    (instruction.form, instruction.plain_form, instruction.class) = (form, form, Class::Compute);
    instruction.writes.insert(VECTOR_TYPE);
    let place = |words: &[&str], at| {
        words.iter().position(|word| statement.arguments.get(at) == Some(&Argument::Word(word)))
    };
    let Some((element, group)) = place(&ELEMENTS, 2).zip(place(&GROUPS, 3)) else {
        *mode = Mode::default();
        return;
    };
    let (result, wanted): (Option<Reg>, _) = (statement.register(0), statement.register(1));
    let keeps_length = statement.mnemonic == "vsetvli" && result.or(wanted).is_none();
    let length =
        if keeps_length { Type::of(*mode).length } else { statement.number(1).map(|length| length as u8) };
    let kind = Type { element: element as u8, group: group as u8, length };
    *mode = kind.mode();
    let value = Value::sum([], kind.lanes(isa).into());
    instruction.assignments[0] = result.map(|result| Assignment { to: Place::Register(result), value });
    if let Some(wanted) = wanted {
        instruction.class = Class::LaneMask;
        instruction.comparison = Some((Operand::Constant(0), Operand::Register(wanted)));
    }
}

/// The numbers in a mnemonic, such as 2 and 32 in `vlseg2e32.v`.
fn numbers(mnemonic: &str) -> Vec<u16> {
    mnemonic
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse::<u16>().ok())
        .collect()
}
