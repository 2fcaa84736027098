//! Two loops' instructions side by side, with their source between them.

/// Index 0 is old, and 1 is new.
pub struct SideBySide {
    pub headings: [Heading; 2],
    pub lines: Vec<CodeLine>,
}

/// What stands above one side's instructions.
#[derive(Default)]
pub struct Heading {
    pub lines: Vec<String>,
    /// The longest first.
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub name: String,
    pub figure: String,
    /// On a scale that both sides share.
    pub length: f64,
}

pub enum CodeLine {
    /// `cost` is that of all the line's instructions in a run.
    Source { number: u32, text: String, cost: Option<String> },
    /// A line of a function that is inlined at the source line above.
    Inlined { number: u32, text: String },
    /// `is_same` unless both sides have code, and it differs here in more than registers and addresses.
    Code { sides: [Option<Quoted>; 2], is_same: bool },
    /// What is left out here.
    Folded(String),
}

/// An instruction, or a line of a compiler's report.
pub struct Quoted {
    /// In a run, its share of the loop's time and its count, in columns of a fixed width.
    pub figures: String,
    pub marks: String,
    pub text: String,
    /// How many instructions it stands for.
    pub copies: usize,
    /// It is among the first to look at.
    pub stands_out: bool,
}

impl Quoted {
    /// What follows its text.
    pub fn suffix(&self) -> String {
        if self.copies > 1 { format!(" ×{}", self.copies) } else { String::new() }
    }
}
