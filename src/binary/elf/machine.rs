//! What each instruction set tells the ELF loader.

use object::elf::{self, RelocationType};

use crate::binary::Parsed;
use crate::binary::image::Section;
use crate::binary::patch::Patch;
use crate::isa::Target;

/// All that the loader has to know of an instruction set.
pub struct Machine {
    pub number: elf::Machine,
    pub name: &'static str,
    /// The error names a variant that is not supported.
    pub target: fn(&Parsed) -> Result<Target, String>,
    /// How far a call can go. It sets the gaps in an unlinked object's layout.
    pub reach: u64,
    /// The address of a function whose symbol has this value. `None` if its code is not ours to decode.
    pub entry: fn(u64) -> Option<u64>,
    /// The letter of the mapping symbols that start code, as in `$x`. Those of other letters end it.
    pub code_mark: Option<u8>,
    /// What a relocation of an unlinked object writes. It is given the eight bytes that are now at its
    /// place, and all the relocations of its section, sorted by place. `None` leaves the bytes as they are.
    pub relocate: fn(&Site, u64, &[Site]) -> Option<Patch>,
    /// The dynamic relocation that adds the load address.
    pub relative: RelocationType,
    /// The one that calls a function to choose another.
    pub indirect: RelocationType,
    /// Those that put a symbol's address into a slot.
    pub slots: &'static [RelocationType],
    /// The stubs of a procedure linkage table (PLT), each as its address and that of its slot.
    pub stubs: fn(&Section) -> Vec<(u64, u64)>,
}

/// A relocation with its addresses worked out.
///
/// Where the place holds the addend, `addend` is zero. A patch of a whole word is then added to that word,
/// but the rule for an instruction's field has to read the addend itself. Offsets into thread-local storage
/// need only be distinct, so rules use the address.
pub struct Site {
    pub kind: RelocationType,
    /// The symbol's address plus the addend.
    pub target: u64,
    /// The address of the symbol's GOT slot plus the addend.
    pub slot: u64,
    pub place: u64,
    pub got: u64,
    pub addend: i64,
    pub holds_addend: bool,
}
