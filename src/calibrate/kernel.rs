//! A microbenchmark, and the function that runs it.
//!
//! In every kernel `rsi` points to `Memory`, `rbx` and `rcx` hold 1, `r13` a dividend and `rdi` 0;
//! `xmm4` holds 0 and the other vectors an ordinary number. `r15` counts the trips.

use iced_x86::code_asm::*;

/// Loads read zeros at displacement 0. Stores go here, where no part of the address is the same.
pub const STORES: i32 = 4096 + 576;
const CONSTANT: i32 = 1024;
/// A body this long hides the loop's own cost, and still fits every cache of decoded instructions.
const BODY_BYTES: usize = 600;
/// `dec r15` and a long `jnz`.
pub const CLOSING_BYTES: usize = 9;
const LINE_BYTES: usize = 64;

#[repr(align(4096))]
pub struct Memory([u64; 1024]);

impl Memory {
    pub fn new() -> Memory {
        let mut memory = Memory([0; 1024]);
        // Close to 1, whether read as floats or as a double.
        memory.0[CONSTANT as usize / 8..][..2].fill(0x3ff1_2345_3f81_2345);
        memory
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Runs once, before the loop.
    pub setup: Vec<u8>,
    /// Straight code, repeated to make the loop's body.
    pub pattern: Vec<u8>,
    /// How many of the things being timed the pattern holds.
    pub units: usize,
    /// Makes the body one pattern, which starts at this offset in a 64-byte line.
    pub offset: Option<usize>,
    /// Whether it has 512-bit instructions.
    pub wide: bool,
    /// Whether the core must get used to it before it is timed, which takes several times as long.
    pub settles: bool,
}

pub type Emitted = Result<(), IcedError>;

pub fn assemble(emit: impl FnOnce(&mut CodeAssembler) -> Emitted) -> Vec<u8> {
    let assemble = || {
        let mut assembler = CodeAssembler::new(64)?;
        emit(&mut assembler)?;
        assembler.assemble(0)
    };
    assemble().expect("the benchmarks' own instructions are valid")
}

/// `count` zeroing idioms. Each takes an issue slot and no port.
pub fn fillers(count: usize) -> Vec<u8> {
    const XOR_EDX_EDX: [u8; 2] = [0x31, 0xd2];
    XOR_EDX_EDX.repeat(count)
}

pub fn multiply_chain() -> Kernel {
    Kernel::of(|a| a.imul_2(r8, r8))
}

pub fn full_core() -> Kernel {
    Kernel { pattern: fillers(1), units: 1, ..Kernel::default() }
}

/// Work that makes a core power up its vector units.
pub fn heavy_vectors(wide: bool) -> Kernel {
    let has_fma = super::extensions::of_host().contains(&("fma", true));
    let step = |a: &mut CodeAssembler, (narrow, full)| match wide {
        true => a.vfmadd231ps(full, zmm1, zmm2),
        false if has_fma => a.vfmadd231ps(narrow, ymm1, ymm2),
        false => a.vmulps(narrow, ymm1, ymm2),
    };
    let sums = [ymm5, ymm6, ymm7, ymm8, ymm9, ymm10, ymm11, ymm12].into_iter();
    Kernel::of(|a| {
        sums.zip([zmm5, zmm6, zmm7, zmm8, zmm9, zmm10, zmm11, zmm12]).try_for_each(|sum| step(a, sum))
    })
}

impl Kernel {
    /// A kernel whose pattern is one unit.
    pub fn of(emit: impl FnOnce(&mut CodeAssembler) -> Emitted) -> Kernel {
        Kernel { pattern: assemble(emit), units: 1, ..Kernel::default() }
    }

    pub fn after(self, setup: impl FnOnce(&mut CodeAssembler) -> Emitted) -> Kernel {
        Kernel { setup: assemble(setup), ..self }
    }

    /// The loop, its offset in a line, and the units in a trip.
    pub fn body(&self) -> (Vec<u8>, usize, f64) {
        let repeats = if self.offset.is_some() { 1 } else { BODY_BYTES.div_ceil(self.pattern.len()) };
        let mut body = self.pattern.repeat(repeats);
        // By default the closing branch starts a line, clear of any boundary.
        let offset = self.offset.unwrap_or(body.len().wrapping_neg() % LINE_BYTES);
        let back = -((body.len() + CLOSING_BYTES) as i32);
        body.extend([0x49, 0xff, 0xcf, 0x0f, 0x85].into_iter().chain(back.to_le_bytes()));
        (body, offset, (repeats * self.units) as f64)
    }

    /// Appends `fn(trips, memory)` to code that starts on a line. Gives the units in a trip.
    pub fn write_function(&self, code: &mut Vec<u8>) -> f64 {
        static FRAME: std::sync::LazyLock<[Vec<u8>; 2]> =
            std::sync::LazyLock::new(|| [assemble(prologue), assemble(epilogue)]);
        const NOP: u8 = 0x90;
        let (body, offset, units) = self.body();
        code.extend(FRAME[0].iter().chain(&self.setup));
        code.resize(code.len() + offset.wrapping_sub(code.len()) % LINE_BYTES, NOP);
        code.extend(body.iter().chain(&FRAME[1]));
        units
    }
}

const SAVED: [AsmRegister64; 6] = [rbx, rbp, r12, r13, r14, r15];
/// The caller's floating-point mode, in the red zone.
const SAVED_MODE: i32 = -4;

fn prologue(a: &mut CodeAssembler) -> Emitted {
    const NO_DENORMALS_OR_TRAPS: i32 = 0x9fc0;
    SAVED.into_iter().try_for_each(|register| a.push(register))?;
    a.stmxcsr(ptr(rsp + SAVED_MODE))?;
    a.mov(dword_ptr(rsp + 2 * SAVED_MODE), NO_DENORMALS_OR_TRAPS)?;
    a.ldmxcsr(ptr(rsp + 2 * SAVED_MODE))?;
    a.mov(r15, rdi)?;
    a.mov(r13d, 30_000)?;
    a.mov(eax, r13d)?;
    [ebx, ecx].into_iter().try_for_each(|register| a.mov(register, 1))?;
    [edx, edi, ebp, r8d, r9d, r10d, r11d, r12d, r14d]
        .into_iter()
        .try_for_each(|register| a.mov(register, 0))?;
    for register in
        [xmm0, xmm1, xmm2, xmm3, xmm5, xmm6, xmm7, xmm8, xmm9, xmm10, xmm11, xmm12, xmm13, xmm14, xmm15]
    {
        a.vmovups(register, ptr(rsi + CONSTANT))?;
    }
    a.vpxor(xmm4, xmm4, xmm4)?;
    a.lfence()
}

fn epilogue(a: &mut CodeAssembler) -> Emitted {
    a.lfence()?;
    a.vzeroupper()?;
    a.ldmxcsr(ptr(rsp + SAVED_MODE))?;
    SAVED.into_iter().rev().try_for_each(|register| a.pop(register))?;
    a.ret()
}
