//! Spells instructions: as a shape, which many rewrites share, and in full, as an example.

use super::log::{IrInstruction, ValueId, ValueKind};
use super::shadow::{Delta, Shadow};

const LETTERS: [&str; 6] = ["X", "Y", "Z", "W", "V", "U"];

/// An instruction with those operands' instructions that came or went with it.
pub struct Expression<'a> {
    pub id: ValueId,
    pub instruction: &'a IrInstruction,
    pub parts: Vec<(ValueId, &'a IrInstruction)>,
}

impl<'a> Expression<'a> {
    pub fn alone(id: ValueId, instruction: &'a IrInstruction) -> Self {
        Expression { id, instruction, parts: Vec::new() }
    }

    pub fn size(&self) -> u64 {
        1 + self.parts.len() as u64
    }
}

/// Spells both sides of one rewrite, so that a letter means the same value on each.
pub struct Speller<'a> {
    shadow: &'a Shadow,
    delta: &'a Delta,
    lettered: Vec<ValueId>,
    /// The first power of two met, as its exponent.
    exponent: Option<u32>,
    /// The constants met, which are `C`, `C2`, and so on.
    constants: Vec<&'a str>,
    /// Spell flags such as `nsw`. Most shapes leave them out, or they would split into many.
    pub with_flags: bool,
}

impl<'a> Speller<'a> {
    pub fn new(shadow: &'a Shadow, delta: &'a Delta) -> Self {
        Speller {
            shadow,
            delta,
            lettered: Vec::new(),
            exponent: None,
            constants: Vec::new(),
            with_flags: false,
        }
    }

    pub fn shape(&mut self, tree: &Expression) -> String {
        self.instruction(tree.instruction, &tree.parts)
    }

    /// The letter for a value, if it has been met.
    pub fn letter(&self, id: ValueId) -> Option<&'static str> {
        let place = self.lettered.iter().position(|&other| other == id)?;
        Some(LETTERS.get(place).unwrap_or(&"_"))
    }

    fn instruction(&mut self, instruction: &IrInstruction, parts: &[(ValueId, &IrInstruction)]) -> String {
        let opcode = self.shadow.text(instruction.opcode);
        let head = head(self.shadow, instruction, self.with_flags);
        if is_call(opcode) {
            return format!("{head} {}", self.callee(&instruction.operands));
        }
        let operands = spelled_operands(self.shadow, instruction);
        let rest = if (1..instruction.operands.len()).contains(&operands.len()) { ", …" } else { "" };
        let operands: Vec<_> = operands.iter().map(|&id| self.operand(id, opcode, parts)).collect();
        format!("{head} {}{rest}", operands.join(", ")).trim_end().into()
    }

    /// An intrinsic keeps its name, without the types at its end.
    fn callee(&self, operands: &[ValueId]) -> String {
        let callee = self.shadow.value(operands.first().copied().unwrap_or_default());
        let name = self.shadow.text(callee.name);
        if callee.kind != ValueKind::Constant {
            "through a pointer".into()
        } else if name.starts_with("@llvm.") {
            let is_type = |part: &&str| {
                part.contains(|c: char| c.is_ascii_digit()) && part.starts_with(['i', 'f', 'p', 'v', 'n'])
            };
            name[1..].split('.').take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".")
        } else {
            "F".into()
        }
    }

    fn operand(&mut self, id: ValueId, opcode: &str, parts: &[(ValueId, &IrInstruction)]) -> String {
        if let Some((_, part)) = parts.iter().find(|part| part.0 == id) {
            return format!("({})", self.instruction(part, &[]));
        }
        let id = self.delta.replacement(id).unwrap_or(id);
        let value = self.shadow.value(id);
        match value.kind {
            ValueKind::Block => "label".into(),
            ValueKind::Constant => self.constant(self.shadow.text(value.name), opcode),
            ValueKind::Argument | ValueKind::Instruction => {
                if !self.lettered.contains(&id) {
                    self.lettered.push(id);
                }
                self.letter(id).unwrap_or_default().into()
            }
        }
    }

    /// A constant's class. Only those that commonly decide a rewrite are told apart.
    pub fn constant(&mut self, text: &'a str, opcode: &str) -> String {
        let number = text.parse::<u64>().ok();
        let scales = matches!(opcode, "mul" | "udiv" | "sdiv" | "urem" | "srem");
        match (number, self.exponent) {
            (Some(n), None) if scales && n > 1 && n.is_power_of_two() => {
                self.exponent = Some(n.ilog2());
                "2^k".into()
            }
            (Some(n), Some(k)) if matches!(opcode, "shl" | "lshr" | "ashr") && n == u64::from(k) => {
                "k".into()
            }
            (Some(n), Some(k)) if scales && n == 1 << k => "2^k".into(),
            (Some(n), Some(k)) if opcode == "and" && n == (1 << k) - 1 => "2^k-1".into(),
            _ if matches!(text, "0" | "-1" | "true" | "false" | "null" | "undef" | "poison") => text.into(),
            _ if text.starts_with('@') => "@G".into(),
            _ => {
                if !self.constants.contains(&text) {
                    self.constants.push(text);
                }
                match self.constants.iter().position(|&other| other == text) {
                    Some(place @ 1..) => format!("C{}", place + 1),
                    _ => "C".into(),
                }
            }
        }
    }
}

fn is_call(opcode: &str) -> bool {
    matches!(opcode, "call" | "invoke" | "callbr")
}

/// The operands that a shape shows. Long lists would give each instruction a shape of its own.
pub fn spelled_operands<'a>(shadow: &Shadow, instruction: &'a IrInstruction) -> &'a [ValueId] {
    match shadow.text(instruction.opcode) {
        "phi" | "alloca" => &[],
        opcode if is_call(opcode) => &[],
        "switch" | "indirectbr" | "getelementptr" if instruction.operands.len() > 2 => {
            &instruction.operands[..1]
        }
        _ => &instruction.operands,
    }
}

fn head(shadow: &Shadow, instruction: &IrInstruction, with_flags: bool) -> String {
    let flags = if with_flags { shadow.text(instruction.flags) } else { "" };
    let (tail, flags) = flags.strip_prefix(" tail").map_or(("", flags), |rest| ("tail ", rest));
    let head =
        format!("{tail}{}{flags} {}", shadow.text(instruction.opcode), shadow.text(instruction.predicate));
    head.trim_end().into()
}

/// A tree's instructions, operands first, in a short form of LLVM's syntax.
pub fn example(shadow: &Shadow, tree: &Expression) -> String {
    let lines = tree.parts.iter().copied().chain([(tree.id, tree.instruction)]);
    lines.map(|(id, instruction)| in_full(shadow, id, instruction)).collect::<Vec<_>>().join("; ")
}

fn in_full(shadow: &Shadow, id: ValueId, instruction: &IrInstruction) -> String {
    const MOST_OPERANDS: usize = 8;
    let result = shadow.text(shadow.value(id).type_);
    let typed = |&id: &ValueId| format!("{} {}", shadow.text(shadow.value(id).type_), name(shadow, id));
    let plain = |&id: &ValueId| name(shadow, id);
    let list = |ids: &[ValueId], spell: &dyn Fn(&ValueId) -> String| {
        let more = (ids.len() > MOST_OPERANDS).then(|| "…".into());
        ids.iter().take(MOST_OPERANDS).map(spell).chain(more).collect::<Vec<_>>().join(", ")
    };
    let element = shadow.text(instruction.element);
    let operands = match (shadow.text(instruction.opcode), &instruction.operands[..]) {
        (opcode, [callee, arguments @ ..]) if is_call(opcode) => {
            format!("{result} {}({})", plain(callee), list(arguments, &typed))
        }
        ("phi", edges) => {
            let shown =
                edges.chunks(2).take(MOST_OPERANDS / 2).map(|edge| format!("[ {} ]", list(edge, &plain)));
            let more = (edges.len() > MOST_OPERANDS).then(|| "…".into());
            format!("{result} {}", shown.chain(more).collect::<Vec<_>>().join(", "))
        }
        ("alloca", _) => element.into(),
        ("load", all) => format!("{result}, {}", list(all, &typed)),
        ("getelementptr", all) => format!("{element}, {}", list(all, &typed)),
        ("ret", []) => "void".into(),
        ("store" | "br" | "ret" | "freeze" | "fneg" | "resume", all) => list(all, &typed),
        (_, [source]) => format!("{} to {result}", typed(source)),
        (_, [left, right]) if shadow.value(*left).type_ == shadow.value(*right).type_ => {
            format!("{}, {}", typed(left), plain(right))
        }
        (_, all) => list(all, &typed),
    };
    let target = if result == "void" { String::new() } else { format!("{} = ", name(shadow, id)) };
    let alignment = match instruction.alignment {
        0 => String::new(),
        bytes => format!(", align {bytes}"),
    };
    format!("{target}{} {operands}{alignment}", head(shadow, instruction, true)).trim_end().into()
}

/// A value as an operand.
pub fn name(shadow: &Shadow, id: ValueId) -> String {
    let value = shadow.value(id);
    match (value.kind, value.number) {
        (ValueKind::Constant, _) => shadow.text(value.name).into(),
        (_, Some(number)) => format!("%{number}"),
        (_, None) => format!("%{}", shadow.text(value.name)),
    }
}
