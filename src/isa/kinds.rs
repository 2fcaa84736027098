//! Kinds of instruction that cut across `Class`, on every architecture.

use super::{Assignment, Class, Instruction, Operand, Place, Reg, Value, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOperation {
    Addition,
    Multiplication,
    Division,
}

impl Instruction {
    pub fn is_prefetch(&self) -> bool {
        ["prefetch", "prf", "pld"].iter().any(|stem| self.form.starts_with(stem))
    }

    /// A store that goes round the caches.
    pub fn is_streaming_store(&self) -> bool {
        self.memory.is_some_and(|access| access.stores)
            && listed("movnt* vmovnt* stnp stnt1*", self.mnemonic())
    }

    /// The name under which the table of routines has a repeated string instruction.
    pub fn repeated_routine(&self) -> Option<&'static str> {
        let names = [("movs", "rep movs"), ("stos", "rep stos")];
        let name = names.into_iter().find(|(stem, _)| self.form.starts_with(stem));
        name.filter(|_| self.class == Class::Variable).map(|(_, name)| name)
    }

    /// The register to which it adds a constant, if that is all it does.
    pub fn stepped_register(&self) -> Option<Reg> {
        let stepped = |assignment: &Assignment| match (assignment.to, assignment.value) {
            (Place::Register(to), Value::Sum { terms, .. })
                if terms == [Some((Operand::Register(to), 1)), None] =>
            {
                Some(to)
            }
            _ => None,
        };
        self.assignments.iter().flatten().find_map(stepped).filter(|_| self.memory.is_none())
    }

    /// Whether it puts an address in a register without reading one.
    pub fn forms_address(&self) -> bool {
        self.reads.is_empty() && matches!(self.mnemonic(), "lea" | "adr") || self.forms_page()
    }

    /// Whether it gives the upper bits of an address, to which an offset will be added.
    pub fn forms_page(&self) -> bool {
        matches!(self.mnemonic(), "adrp" | "auipc" | "lui")
    }

    pub fn ends_hardware_loop(&self) -> bool {
        matches!(self.mnemonic(), "le" | "letp")
    }

    /// Whether it computes with floats of four bytes.
    pub fn is_single_precision(&self) -> bool {
        listed("*ss f*.s *.f32", self.mnemonic())
            || self.vector.is_some_and(|vector| vector.lane_bytes == Some(4))
    }

    /// What it does in each of its lanes.
    pub fn float_operations(&self) -> &'static [FloatOperation] {
        use FloatOperation::*;
        if !matches!(self.class, Class::Divide | Class::Multiply | Class::Compute) {
            return &[];
        }
        let stem = self.mnemonic().trim_start_matches('v');
        let on_floats = stem.starts_with('f')
            || ["ps", "pd", "ss", "sd", ".f16", ".f32", ".f64"].iter().any(|ending| stem.ends_with(ending));
        match self.class {
            _ if !on_floats || stem.starts_with('p') => &[],
            Class::Divide => &[Division],
            Class::Multiply if listed("mul* nmul* fmul* fnmul fwmul*", stem) => &[Multiplication],
            Class::Multiply => &[Multiplication, Addition],
            Class::Compute if listed("add* sub* fadd* fsub* fwadd* fredosum* fredusum*", stem) => &[Addition],
            _ => &[],
        }
    }

    /// One for a scalar instruction.
    pub fn lanes(&self) -> u32 {
        self.vector.and_then(|vector| Some(vector.bytes / u16::from(vector.lane_bytes?))).map_or(1, u32::from)
    }
}
