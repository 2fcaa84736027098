//! The table of instruction sets that are read from ELF files, and the names of those that are not.

use anyhow::{Result, bail};
use object::elf;

use super::machine::Machine;
use crate::binary::loader::Refusal;

static MACHINES: &[Machine] =
    &[super::x86_64::MACHINE, super::aarch64::MACHINE, super::riscv::MACHINE, super::arm::MACHINE];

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
