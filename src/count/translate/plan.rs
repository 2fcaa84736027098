//! What is decided about a block before any code is made for it.

use iced_x86::Instruction;

use super::check::Loans;
use super::instruction::decoder;

/// With its bytes, its plan and its place in the cache, this determines a block's translation.
#[derive(Clone, Copy, Debug)]
pub struct TranslatedBlock {
    pub address: u64,
    pub length: u16,
    /// So many of its first bytes are known to need no change when they are moved.
    pub verbatim: u8,
    pub private: bool,
    /// Its memory can change without a system call, so it compares its bytes each time it starts.
    pub checked: bool,
    pub counter: Counter,
    pub has_alarm: bool,
    /// The next block in the cache is the one that it runs on into.
    pub falls_through: bool,
}

/// The cheapest way in which a block can be counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counter {
    /// At its start, with `inc`: the program replaces the flags before it next reads them.
    Plain,
    /// At its start, by way of a borrowed register.
    Borrowing,
    /// By its return or indirect branch, which borrows registers anyway.
    AtExit,
    /// Not at all, since the block before it and that one's other ways give its count.
    Derived,
}

impl TranslatedBlock {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.length)
    }

    /// `None` only if that is an ordinary one.
    pub fn last_instruction(&self, bytes: &[u8]) -> Option<Instruction> {
        decoder(&bytes[self.verbatim.into()..], self.address + u64::from(self.verbatim)).into_iter().last()
    }
}

/// How a block of a tree differs from a first translation.
#[derive(Default)]
pub struct Plan {
    /// The code that it compares as it starts: its own, and that of the blocks after it which compare none.
    pub expected: Vec<(u64, Box<[u8]>)>,
    pub loans: Loans,
    pub turn: Turn,
}

#[derive(Default)]
pub enum Turn {
    #[default]
    Usual,
    /// It always goes on with the next block, with no jump.
    Join,
    /// The next block is its branch's target if `inverted`. The other way leads to the block `other`, or out of the tree.
    Branch {
        inverted: bool,
        other: Option<u32>,
    },
    Guess(Vec<Guess>),
}

pub struct Guess {
    pub target: u64,
    /// The number of its edge, which the cache gives it.
    pub edge: u32,
    pub counter: Counter,
}
