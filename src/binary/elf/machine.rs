//! The table of instruction sets that are read from ELF files, and the names of those that are not.

use anyhow::{Result, bail};
use object::elf::{self, RelocationType};

use super::relocate::Site;
use crate::binary::Parsed;
use crate::binary::image::Section;
use crate::binary::loader::Refusal;
use crate::binary::patch::Patch;
use crate::isa::Target;

static MACHINES: &[Machine] =
    &[super::x86_64::MACHINE, super::aarch64::MACHINE, super::riscv::MACHINE, super::arm::MACHINE];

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

/// Goes by the first bytes alone, so that a foreign file is named even if we cannot parse it.
pub fn of(bytes: &[u8]) -> Result<&'static Machine> {
    let Some(&[_, _, _, _, class, order, .., first, second]) = bytes.first_chunk::<20>() else {
        bail!("its header is cut short");
    };
    let (number, traits) = match (class, order) {
        (2, 1) => (u16::from_le_bytes([first, second]), ""),
        (1, 1) => (u16::from_le_bytes([first, second]), "32-bit "),
        (1 | 2, 2) => (u16::from_be_bytes([first, second]), "big-endian "),
        _ => bail!("its header has no valid class"),
    };
    let name = match MACHINES.iter().find(|machine| machine.number.0 == number) {
        Some(machine) if order == 1 => return Ok(machine),
        Some(machine) => machine.name,
        None => match elf::Machine(number) {
            elf::EM_386 => "x86",
            elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
            elf::EM_MIPS => "MIPS",
            elf::EM_S390 => "IBM Z",
            elf::EM_LOONGARCH => "LoongArch",
            elf::EM_XTENSA => "Xtensa",
            elf::EM_AVR => "AVR",
            elf::EM_TI_C6000 => {
                bail!(Refusal("this is a TI C6000 object; give the assembly listing (cl6x -k)".into()))
            }
            _ => &format!("ELF machine {number}"),
        },
    };
    bail!(refusal(&format!("{traits}{name}")))
}

pub fn refusal(architecture: &str) -> Refusal {
    let names: Vec<_> = MACHINES.iter().map(|machine| machine.name).collect();
    Refusal::of_architecture(architecture, &names.join(" or "))
}
