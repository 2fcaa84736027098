//! How an instruction uses its registers.

/// What an instruction does with a register operand.
#[derive(Clone, Copy, PartialEq)]
pub enum OperandRole {
    Input,
    /// An input that is only added to the result.
    Addend,
    Output,
    /// An output that is also an input.
    Update,
    /// An output that is also the addend.
    Accumulator,
    /// An output of which a part keeps its old value.
    Merge,
}
