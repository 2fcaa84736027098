//! Where things lie in the two kinds of memory that a traced program shares with us. Both are
//! sparse: a page costs nothing until it is touched.

pub const PAGE: u64 = 4096;
pub const MOST_BLOCKS: u32 = 4 << 20;
pub const MOST_EDGES: u32 = 1 << 20;

/// The code cache, which the program can read and run. It starts with `routines`.
pub mod cache {
    pub const CODE_SIZE: u32 = 256 << 20;
    /// The offset of the first edge stub for each 4-byte slot; see `indirect`.
    const DISPATCH: u32 = CODE_SIZE;
    /// Whether to stop at a system call: a byte for each number and low byte of the third argument.
    pub const WATCHED: u32 = DISPATCH + 4 * (super::MOST_BLOCKS + (1 << 17));
    pub const SIZE: u32 = WATCHED + (1 << 24);

    pub fn dispatch_slot(site: u32, target: u64) -> u32 {
        let low = target as u32;
        DISPATCH + 4 * (site + u32::from(low.wrapping_add(low.swap_bytes()) as u16))
    }
}

/// One thread's own memory, which translated code reaches through `gs`.
pub mod area {
    /// Holds the program's value of a register that translated code has borrowed, by its number.
    pub const fn spill(register: u8) -> u32 {
        8 * register as u32
    }

    /// The same for the trap routine, which may be entered with registers already borrowed.
    pub const fn trap_spill(register: u8) -> u32 {
        128 + spill(register)
    }

    /// The cache offset from which the trap routine was entered.
    pub const ORIGIN: u32 = 256;
    /// The indirect branch that is being dispatched, and its target.
    pub const SITE: u32 = 264;
    pub const TARGET: u32 = 272;
    /// Where the next record goes, less `CURSOR_BASE`; see `tracing`.
    pub const CURSOR: u32 = 280;
    /// How long the thread waits for the tracer to answer a miss, and where it is to go on then; see `routines`.
    pub const PATIENCE: u32 = 320;
    pub const ANSWER: u32 = 328;
    /// The landing of the latest call, by the low bits of its return address; see `indirect`.
    pub const LANDINGS: u32 = 4096;
    const EDGES: u32 = LANDINGS + (1 << 16);
    const BLOCKS: u32 = edge_counter(super::MOST_EDGES);
    pub const SIZE: u32 = block_counter(super::MOST_BLOCKS);

    /// An area for `--simulate` or `--paths` goes on, with alarms and a buffer of records.
    pub const OBSERVED_SIZE: u32 = CURSOR_BASE + LAST_CURSOR;
    pub const BUFFER_BYTES: u32 = 512 << 10;
    /// The buffer is full when the cursor's top byte is not zero.
    const FULL_CURSOR: u32 = 1 << 24;
    pub const EMPTY_CURSOR: u32 = FULL_CURSOR - BUFFER_BYTES;
    /// Room for the blocks of one batch.
    pub const LAST_CURSOR: u32 = FULL_CURSOR + (2 << 20);
    pub const CURSOR_BASE: u32 = alarm(super::MOST_BLOCKS) - EMPTY_CURSOR;

    pub const fn alarm(block: u32) -> u32 {
        SIZE + 4 * block
    }

    pub const fn edge_counter(edge: u32) -> u32 {
        EDGES + 8 * edge
    }

    pub const fn block_counter(block: u32) -> u32 {
        BLOCKS + 8 * block
    }
}

/// The offset in a cache of the routine that dispatches a return which its landing did not expect.
pub const STRAY_RETURN: u32 = 32;
/// That of the routine that waits for the tracer to answer a miss.
pub const ASK: u32 = 128;
/// That of the routine that stops a thread for the tracer.
pub const TRAP: u32 = 320;
