//! Sorts what one run of a pass did into rewrites.
//!
//! Text cannot show which new instruction stands for which old one, but LLVM knows: a pass hands an
//! old value's uses to its successor, and the log records that. Each hand-over is one rewrite, which
//! takes along the operands that died with the old value or were made for the new one. That its users
//! now name another value is no further change. Every added and every removed instruction belongs to
//! exactly one rewrite, if need be to the one of no shape, so the totals add up.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::log::{IrInstruction, ValueId, ValueKind};
use super::shadow::{Delta, Shadow};
use super::shape::{self, Expression, Speller};
use super::tally::{Example, NO_SHAPE, NOTHING, PassTally};

/// One side of a rewrite, for its example.
enum Half<'a> {
    Code(Expression<'a>),
    Value(ValueId),
    Words(&'static str),
}

struct Sorter<'a> {
    shadow: &'a Shadow,
    delta: &'a Delta,
    tally: &'a mut PassTally,
    /// Instructions that no rewrite has claimed yet.
    added: BTreeMap<ValueId, &'a IrInstruction>,
    removed: BTreeMap<ValueId, &'a IrInstruction>,
    /// Values that took another's place. Each heads a rewrite, and so is part of none.
    successors: FxHashSet<ValueId>,
}

pub fn sort(shadow: &Shadow, delta: &Delta, pass: &str, tally: &mut PassTally) {
    let added = delta.instructions.iter().filter(|(id, _)| !shadow.instructions.contains_key(id));
    let removed = delta.gone.values().filter(|gone| gone.is_deleted);
    let mut sorter = Sorter {
        shadow,
        delta,
        tally,
        added: added.map(|(&id, new)| (id, new)).collect(),
        removed: removed.filter_map(|gone| Some((gone.id, shadow.instructions.get(&gone.id)?))).collect(),
        successors: delta.gone.values().filter_map(|gone| gone.replacement).collect(),
    };
    if pass.contains("inline") {
        sorter.inlined_calls();
    }
    let bypassed = sorter.edits();
    sorter.replacements(&bypassed);
    sorter.rebuilt_statements();
    sorter.deletions();
    sorter.additions();
}

impl<'a> Sorter<'a> {
    /// A function's new instructions are the bodies of the calls that vanished from it.
    fn inlined_calls(&mut self) {
        let grown: FxHashSet<_> = self.delta.instructions.values().map(|new| new.function).collect();
        let is_inlined = |_: &ValueId, old: &mut &IrInstruction| {
            let callee = old.operands.first().map(|&id| shape::name(self.shadow, id)).unwrap_or_default();
            matches!(self.shadow.text(old.opcode), "call" | "invoke")
                && !callee.starts_with("@llvm.")
                && grown.contains(&old.function)
        };
        let calls: Vec<_> = self.removed.extract_if(.., is_inlined).collect();
        let mut bodies: FxHashMap<_, u64> = calls.iter().map(|(_, call)| (call.function, 0)).collect();
        self.added.retain(|_, new| bodies.get_mut(&new.function).map(|size| *size += 1).is_none());
        for (id, call) in calls {
            let body = bodies.remove(&call.function).unwrap_or(0);
            let before = Half::Code(Expression::alone(id, call));
            self.count("call F", "the body of F", (1, body), &before, &Half::Words("its body"));
        }
    }

    /// Instructions that were changed in place. Gives the values that were replaced in their operands.
    fn edits(&mut self) -> BTreeSet<ValueId> {
        let mut bypassed = BTreeSet::new();
        for (&id, new) in &self.delta.instructions {
            let Some(old) = self.shadow.instructions.get(&id) else { continue };
            let mut same_operands = old.operands.len() == new.operands.len();
            for (&was, &is) in old.operands.iter().zip(&new.operands).filter(|(was, is)| was != is) {
                match self.delta.replacement(was) == Some(is) {
                    true => _ = bypassed.insert(was),
                    false => same_operands = false,
                }
            }
            self.edit(id, old, new, same_operands);
        }
        bypassed
    }

    fn edit(&mut self, id: ValueId, old: &'a IrInstruction, new: &'a IrInstruction, same_operands: bool) {
        let opcode = self.shadow.text(old.opcode);
        let mut speller = Speller::new(self.shadow, self.delta);
        let (mut before, mut after) = (Expression::alone(id, old), Expression::alone(id, new));
        let noted = |note: &str| (opcode.to_string(), format!("{opcode}, {note}"));
        let (from, to) = if !same_operands || old.predicate != new.predicate || old.element != new.element {
            (before, after) = (self.old_tree(id, old), self.new_tree(id, new));
            match (speller.shape(&before), speller.shape(&after)) {
                (from, to) if from != to => (from, to),
                (from, _) if old.ends_block => (from.clone(), format!("{from}, with another target")),
                _ if opcode == "phi" => noted("with other incoming values"),
                (from, _) => (from.clone(), format!("{from}, with another operand")),
            }
        } else if old.flags != new.flags {
            speller.with_flags = true;
            (speller.shape(&before), speller.shape(&after))
        } else if old.alignment != new.alignment {
            noted("with another alignment")
        } else if old.annotations != new.annotations {
            noted("with other attributes or metadata")
        } else if old.block != new.block && !self.delta.is_deleted(old.block) {
            match self.delta.is_new(new.block) {
                true => ("an instruction".into(), "the same in a new block".into()),
                false => noted("moved to another block"),
            }
        } else {
            return;
        };
        let sizes = (before.size() - 1, after.size() - 1);
        self.count(&from, &to, sizes, &Half::Code(before), &Half::Code(after));
    }

    /// Values whose uses went to another.
    fn replacements(&mut self, bypassed: &BTreeSet<ValueId>) {
        for gone in self.delta.gone.values() {
            let Some(successor) = gone.replacement else { continue };
            // Dead code is often given poison for a successor, which then nothing uses.
            let is_filler = matches!(&*shape::name(self.shadow, successor), "undef" | "poison");
            if is_filler && !bypassed.contains(&gone.id) {
                continue;
            }
            let removed = self.removed.remove(&gone.id).is_some();
            if !removed && (gone.is_deleted || !bypassed.contains(&gone.id)) {
                continue;
            }
            let mut speller = Speller::new(self.shadow, self.delta);
            let old = self.shadow.instructions.get(&gone.id).map(|old| self.old_tree(gone.id, old));
            let from = match &old {
                Some(tree) => speller.shape(tree),
                None if self.shadow.value(gone.id).kind == ValueKind::Block => "label".into(),
                None => "an argument".into(),
            };
            let (to, after, added) = match self.added.remove(&successor) {
                Some(new) => {
                    let tree = self.new_tree(successor, new);
                    let size = tree.size();
                    (speller.shape(&tree), Half::Code(tree), size)
                }
                None => (self.existing(successor, old.as_ref(), &mut speller), Half::Value(successor), 0),
            };
            let removed = u64::from(removed) + old.as_ref().map_or(0, |tree| tree.size() - 1);
            let before = old.map_or(Half::Value(gone.id), Half::Code);
            self.count(&from, &to, (removed, added), &before, &after);
        }
    }

    /// What to call a successor that was not made for the purpose.
    fn existing(&self, id: ValueId, old: Option<&Expression>, speller: &mut Speller<'a>) -> String {
        let value = self.shadow.value(id);
        let opcode = old.map(|tree| tree.instruction.opcode);
        let successor = self.delta.instructions.get(&id).or(self.shadow.instructions.get(&id));
        let spelling = self.shadow.text(value.name);
        if opcode.is_some_and(|opcode| self.shadow.text(opcode) == "load") {
            "the value last stored or loaded there (forwarded)".into()
        } else if value.kind == ValueKind::Constant {
            speller.constant(spelling, "")
        } else if let Some(letter) = speller.letter(id) {
            letter.into()
        } else if opcode.is_some() && successor.map(|other| other.opcode) == opcode {
            "an equal instruction (reused)".into()
        } else {
            "another value".into()
        }
    }

    /// Stores, calls and branches have no uses to hand over. One that is built anew stays in its block.
    fn rebuilt_statements(&mut self) {
        let place = |id: ValueId, instruction: &IrInstruction| {
            let is_void = self.shadow.text(self.shadow.value(id).type_) == "void";
            let what = (!instruction.ends_block).then_some((instruction.opcode, instruction.line));
            is_void.then_some((instruction.block, what))
        };
        let mut built: FxHashMap<_, Vec<ValueId>> = FxHashMap::default();
        for (&id, new) in self.added.iter().rev() {
            place(id, new).into_iter().for_each(|place| built.entry(place).or_default().push(id));
        }
        let pairs =
            self.removed.iter().filter_map(|(&id, old)| Some((id, built.get_mut(&place(id, old)?)?.pop()?)));
        for (old_id, new_id) in pairs.collect::<Vec<_>>() {
            let (Some(old), Some(new)) = (self.removed.remove(&old_id), self.added.remove(&new_id)) else {
                continue;
            };
            let (before, after) = (self.old_tree(old_id, old), self.new_tree(new_id, new));
            let mut speller = Speller::new(self.shadow, self.delta);
            let (from, to) = (speller.shape(&before), speller.shape(&after));
            let to = if from == to { format!("{to}, built anew") } else { to };
            self.count(&from, &to, (before.size(), after.size()), &Half::Code(before), &Half::Code(after));
        }
    }

    fn deletions(&mut self) {
        for (id, old) in std::mem::take(&mut self.removed) {
            let tree = Expression::alone(id, old);
            let from = match self.delta.is_deleted(old.block) && !old.ends_block {
                true => "an instruction of a deleted block".into(),
                false => Speller::new(self.shadow, self.delta).shape(&tree),
            };
            self.count(&from, NOTHING, (1, 0), &Half::Code(tree), &Half::Words(NOTHING));
        }
    }

    fn additions(&mut self) {
        for (id, new) in std::mem::take(&mut self.added) {
            let tree = Expression::alone(id, new);
            let (from, to) = match new.ends_block || self.shadow.text(new.opcode) == "phi" {
                true => (NOTHING, Speller::new(self.shadow, self.delta).shape(&tree)),
                false => (NO_SHAPE, NO_SHAPE.into()),
            };
            self.count(from, &to, (0, 1), &Half::Words(NOTHING), &Half::Code(tree));
        }
    }

    /// Claims the operands that died with an instruction, and that nothing replaced.
    fn old_tree(&mut self, id: ValueId, instruction: &'a IrInstruction) -> Expression<'a> {
        // A stack slot belongs to none of its accesses in particular.
        let is_slot = |old: &&IrInstruction| self.shadow.text(old.opcode) == "alloca";
        let is_part = |id: &&ValueId| {
            self.delta.replacement(**id).is_none()
                && !self.shadow.instructions.get(id).as_ref().is_some_and(is_slot)
        };
        let operands = shape::spelled_operands(self.shadow, instruction).iter().filter(is_part);
        let parts = operands.filter_map(|id| self.removed.remove_entry(id)).collect();
        Expression { id, instruction, parts }
    }

    /// Claims the operands that were made for an instruction.
    fn new_tree(&mut self, id: ValueId, instruction: &'a IrInstruction) -> Expression<'a> {
        let operands = shape::spelled_operands(self.shadow, instruction)
            .iter()
            .filter(|id| !self.successors.contains(id));
        let parts = operands.filter_map(|id| self.added.remove_entry(id)).collect();
        Expression { id, instruction, parts }
    }

    fn count(&mut self, from: &str, to: &str, sizes: (u64, u64), before: &Half, after: &Half) {
        let shadow = self.shadow;
        let spell = |side: &Half| match side {
            Half::Code(tree) => shape::example(shadow, tree),
            Half::Value(id) => shape::name(shadow, *id),
            Half::Words(words) => words.to_string(),
        };
        self.tally.count(from, to, sizes, || {
            let code = [before, after].into_iter().find_map(|side| match side {
                Half::Code(tree) => Some(tree.instruction),
                _ => None,
            });
            Example {
                function: code.map_or("", |code| shadow.text(code.function)).into(),
                line: code.map(|code| code.line).filter(|&line| line != 0),
                text: format!("{} → {}", spell(before), spell(after)),
            }
        });
    }
}
