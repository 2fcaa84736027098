//! Reads what the plug-in wrote.
//!
//! A record is a tag, a count of words and a count of bytes, then those words and bytes. A word is a
//! `u32` in the host's order. The records after a `Run` tell what that run changed; those before the
//! first one describe the input. The plug-in is built from this program's own text and the log is
//! never kept, so the format needs no version.

use std::io::BufRead;

use anyhow::{Result, bail};

/// A text's number. Text 0 is empty.
pub type Text = u32;
/// A value's number, never reused. 0 is no value.
pub type ValueId = u32;

pub enum LogRecord {
    /// Defines the next text.
    Text(String),
    Run(PassRun),
    Value(ValueId, IrValue),
    /// An instruction is new, or differs from its last record.
    Instruction(ValueId, IrInstruction),
    Gone(Gone),
    /// A function or global variable is new, or its properties changed.
    Symbol(ValueId, IrSymbol),
    /// Only the order of this function's instructions changed.
    Reordered(Text),
    /// The followed function's text, and the lasting number for each of `%0`, `%1`… in it.
    Snapshot(String, Vec<u32>),
}

#[derive(Clone, Copy)]
pub struct PassRun {
    pub pass: Text,
    pub role: PassRole,
    /// Empty for a pass over the whole module.
    pub function: Text,
    /// False for changes that a pass made between two of the passes that it runs.
    pub is_complete: bool,
    pub seconds: f64,
    pub analysis_seconds: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PassRole {
    Pass,
    /// Runs other passes.
    Manager,
    /// `opt`'s own verifying and writing.
    Chore,
}

#[derive(Clone, Copy, Default)]
pub struct IrValue {
    pub kind: ValueKind,
    pub type_: Text,
    /// A constant's spelling, or another value's name.
    pub name: Text,
    /// Stands for a missing name.
    pub number: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ValueKind {
    #[default]
    Constant,
    Argument,
    Block,
    Instruction,
}

#[derive(Clone, PartialEq, Eq)]
pub struct IrInstruction {
    pub function: Text,
    pub block: ValueId,
    /// 0 without debug information.
    pub line: u32,
    pub ends_block: bool,
    pub opcode: Text,
    /// Such as ` nuw nsw`.
    pub flags: Text,
    pub predicate: Text,
    /// What an `alloca` holds, or a `getelementptr` steps over.
    pub element: Text,
    pub alignment: u32,
    /// A hash of flags, attributes and metadata.
    pub annotations: u32,
    pub operands: Box<[ValueId]>,
}

#[derive(Clone, Copy)]
pub struct Gone {
    pub id: ValueId,
    pub is_deleted: bool,
    /// What took over all its uses.
    pub replacement: Option<ValueId>,
}

#[derive(Clone, Copy)]
pub struct IrSymbol {
    pub name: Text,
    pub is_function: bool,
    /// Each is followed by a tab.
    pub properties: Text,
}

/// The next record, or `None` at the end.
pub fn next(log: &mut impl BufRead) -> Result<Option<LogRecord>> {
    if log.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (tag, word_count, byte_count) = (word(log)?, word(log)?, word(log)?);
    let words = (0..word_count).map(|_| word(log)).collect::<Result<Vec<_>>>()?;
    let mut bytes = vec![0; byte_count as usize];
    log.read_exact(&mut bytes)?;
    decode(tag, &words, String::from_utf8_lossy(&bytes).into_owned()).map(Some)
}

fn word(log: &mut impl BufRead) -> Result<u32> {
    let mut bytes = [0; 4];
    log.read_exact(&mut bytes)?;
    Ok(u32::from_ne_bytes(bytes))
}

/// Tags, roles and kinds are numbered as in the plug-in's enums.
fn decode(tag: u32, words: &[u32], text: String) -> Result<LogRecord> {
    let seconds = |low: u32, high: u32| (u64::from(high) << 32 | u64::from(low)) as f64 / 1e9;
    Ok(match (tag, words) {
        (0, []) => LogRecord::Text(text),
        (1, &[pass, role @ 0..3, function, complete, low, high, analysis_low, analysis_high]) => {
            LogRecord::Run(PassRun {
                pass,
                role: [PassRole::Pass, PassRole::Manager, PassRole::Chore][role as usize],
                function,
                is_complete: complete != 0,
                seconds: seconds(low, high),
                analysis_seconds: seconds(analysis_low, analysis_high),
            })
        }
        (2, &[id, kind @ 0..4, type_, name, number]) => {
            let kind = [ValueKind::Constant, ValueKind::Argument, ValueKind::Block, ValueKind::Instruction]
                [kind as usize];
            LogRecord::Value(
                id,
                IrValue { kind, type_, name, number: (number != u32::MAX).then_some(number) },
            )
        }
        (
            3,
            &[id, function, block, line, ends, opcode, flags, predicate, element, alignment, annotations, ..],
        ) => {
            let (ends_block, operands) = (ends != 0, words[11..].into());
            let instruction = IrInstruction {
                function,
                block,
                line,
                ends_block,
                opcode,
                flags,
                predicate,
                element,
                alignment,
                annotations,
                operands,
            };
            LogRecord::Instruction(id, instruction)
        }
        (4, &[id, deleted, by]) => {
            LogRecord::Gone(Gone { id, is_deleted: deleted != 0, replacement: (by != 0).then_some(by) })
        }
        (5, &[id, name, function, properties]) => {
            LogRecord::Symbol(id, IrSymbol { name, is_function: function != 0, properties })
        }
        (6, &[function]) => LogRecord::Reordered(function),
        (7, _) => LogRecord::Snapshot(text, words.into()),
        _ => bail!("a record of kind {tag} is damaged"),
    })
}
