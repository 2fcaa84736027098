//! Memory that a traced program maps too.
//!
//! Its threads run while we work, so no reference into the memory is ever made: every access is a
//! bounds-checked copy or a single volatile load or store.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use nix::errno::Errno;
use nix::unistd::{Whence, lseek};

#[derive(Clone)]
pub struct Shared {
    map: Rc<MmapRaw>,
    file: Rc<File>,
    /// Where it starts in the file.
    start: u64,
    /// Where the program has it.
    pub address: u64,
}

impl Shared {
    pub fn new(file: &Rc<File>, offsets: Range<u64>, address: u64) -> std::io::Result<Shared> {
        let length = (offsets.end - offsets.start) as usize;
        Ok(Shared {
            map: Rc::new(MmapOptions::new().offset(offsets.start).len(length).map_raw(&**file)?),
            file: file.clone(),
            start: offsets.start,
            address,
        })
    }

    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.map.len() as u64
    }

    fn pointer(&self, offset: u32, length: usize) -> *mut u8 {
        assert!(offset as usize + length <= self.map.len(), "an access must lie in the shared memory");
        self.map.as_mut_ptr().wrapping_add(offset as usize)
    }

    /// For bytes that no thread is using yet.
    pub fn write(&self, offset: u32, bytes: &[u8]) {
        // SAFETY: the range is inside the mapping, which `bytes` cannot be part of.
        unsafe { self.pointer(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    pub fn load(&self, offset: u32) -> u64 {
        // SAFETY: the range is inside the mapping, and any bytes are a number.
        unsafe { self.pointer(offset, 8).cast::<Unaligned<u64>>().read_volatile().0 }
    }

    /// Adds the numbers from `offset` on to the `sums`. It reads the file, so that pages which were never touched stay so.
    pub fn add_words(&self, offset: u32, sums: &mut [u64]) -> std::io::Result<()> {
        let (start, mut buffer, mut done) = (self.start + u64::from(offset), [0; 1 << 15], 0);
        loop {
            let data = match lseek(&*self.file, (start + 8 * done as u64) as i64, Whence::SeekData) {
                Err(Errno::ENXIO) => break,
                data => data?,
            };
            done = (data as u64 - start) as usize / 8;
            let Some(rest @ [_, ..]) = sums.get_mut(done..) else { break };
            let bytes = &mut buffer[..(8 * rest.len()).min(1 << 15)];
            self.file.read_exact_at(bytes, data as u64)?;
            for (sum, word) in rest.iter_mut().zip(bytes.as_chunks().0) {
                *sum = sum.wrapping_add(u64::from_le_bytes(*word));
            }
            done += bytes.len() / 8;
        }
        Ok(())
    }

    /// Appends words that no thread is changing.
    pub fn read_words(&self, offset: u32, count: usize, into: &mut Vec<u32>) {
        into.reserve(count);
        // SAFETY: the range is inside the mapping, the vector has room for it, and any bytes are numbers.
        unsafe {
            self.pointer(offset, 4 * count)
                .copy_to_nonoverlapping(into.spare_capacity_mut().as_mut_ptr().cast(), 4 * count);
            into.set_len(into.len() + count);
        }
    }

    /// One store, which other threads see whole if it lies within a cache line.
    pub fn store<T: Copy + Into<u64>>(&self, offset: u32, value: T) {
        // SAFETY: the range is inside the mapping, and the value is a plain number.
        unsafe {
            self.pointer(offset, size_of::<T>()).cast::<Unaligned<T>>().write_volatile(Unaligned(value))
        }
    }

    /// Gives the pages back to the kernel. They read as zero afterwards.
    pub fn clear(&self) -> std::io::Result<()> {
        // SAFETY: nothing borrows from the mapping.
        unsafe { self.map.unchecked_advise(UncheckedAdvice::Remove) }
    }
}

#[repr(C, packed)]
struct Unaligned<T>(T);
