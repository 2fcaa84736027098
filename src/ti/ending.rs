//! Whether a listing stops where the compiler would have.
//!
//! A function ends in an unconditional branch or a call, and debug information ends in tables under
//! boxed headings. Each is expected only of a listing that bears the compiler's marks, which are gone
//! from files that a person wrote or tuned, such as those of TI's runtime library.

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    /// After a heading that is not a function's.
    #[default]
    UnderHeading,
    /// After the row of stars that opens a box.
    InHeading,
    InFunctionBox,
    InCode,
    BetweenFunctions,
}

#[derive(Default)]
pub struct Ending {
    place: Place,
    has_options: bool,
    marks_branches: bool,
    has_debug_information: bool,
}

impl Ending {
    /// Takes a `;*` comment, without those two characters.
    pub fn comment(&mut self, comment: &[u8]) {
        if self.is_in_box() {
            self.marks_branches |=
                self.has_options && comment.trim_ascii_start().starts_with(b"Regs Modified");
        } else if comment.starts_with(b"****") {
            self.place = if self.place == Place::InHeading { Place::UnderHeading } else { Place::InHeading };
        }
    }

    /// From a function's name to its first instruction.
    pub fn is_in_box(&self) -> bool {
        self.place == Place::InFunctionBox
    }

    pub fn options(&mut self) {
        self.has_options = true;
    }

    pub fn debug_information(&mut self) {
        self.has_debug_information = true;
        self.place = Place::BetweenFunctions;
    }

    pub fn function(&mut self) {
        self.place = Place::InFunctionBox;
    }

    pub fn instruction(&mut self) {
        self.place = Place::InCode;
    }

    /// Takes the comment that marks where a branch or call lands.
    pub fn branch(&mut self, is_conditional: bool) {
        self.marks_branches = true;
        self.place = if is_conditional { Place::InCode } else { Place::BetweenFunctions };
    }

    /// Where the listing breaks off, if it does.
    pub fn cut(&self) -> Option<&'static str> {
        match self.place {
            Place::InFunctionBox | Place::InCode if self.marks_branches => Some("inside a function"),
            Place::InHeading if self.marks_branches || self.has_debug_information => Some("in a heading"),
            Place::BetweenFunctions if self.has_debug_information => Some("before its closing tables"),
            _ => None,
        }
    }
}
