//! The latest stores, from which a load gets its data or for which it must wait.

use super::times::{Event, Times};
use crate::cpu::Model;
use crate::cpu::file::Parameter::*;
use crate::isa::Reg;

const QUEUE: usize = 64;
const GRANULE_BYTES: u32 = 4;
const GRANULES: usize = 1024;

#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub address: u32,
    pub length: u32,
    pub in_vectors: bool,
    /// The base register, if the address is only that and a small displacement.
    pub near: Option<Reg>,
}

#[derive(Clone, Copy, Default)]
struct Store {
    bytes: Bytes,
    data: Times,
    retired: Times,
}

pub struct Stores {
    queue: [Store; QUEUE],
    latest: usize,
    /// The place in the queue of the last store to each granule, or to another with the same low bits.
    writers: [u8; GRANULES],
    narrow_latency: f32,
    whole_latency: f32,
    near_latency: f32,
    vector_latency: f32,
    failed_latency: f32,
}

impl Stores {
    pub fn new(model: &Model) -> Stores {
        let cycles = |parameter| model.core(parameter) as f32;
        Stores {
            queue: [Store::default(); QUEUE],
            latest: 0,
            writers: [0; GRANULES],
            narrow_latency: cycles(ForwardLatency),
            whole_latency: cycles(RenamedForwardLatency),
            near_latency: cycles(NearForwardLatency).min(cycles(RenamedForwardLatency)),
            vector_latency: cycles(VectorForwardLatency),
            failed_latency: cycles(FailedForwardLatency),
        }
    }

    pub fn times(&mut self) -> impl Iterator<Item = &mut Times> {
        self.queue.iter_mut().flat_map(|store| [&mut store.data, &mut store.retired])
    }

    #[inline(always)]
    pub fn store(&mut self, bytes: Bytes, data: Times, retired: Times) {
        self.latest = (self.latest + 1) % QUEUE;
        self.queue[self.latest] = Store { bytes, data, retired };
        for granule in 0..bytes.length.div_ceil(GRANULE_BYTES) {
            self.writers[(bytes.address / GRANULE_BYTES + granule) as usize % GRANULES] = self.latest as u8;
        }
    }

    /// When a load has its data, which the cache alone would give it at `cached`, and whether forwarding failed.
    #[inline(always)]
    pub fn load(&mut self, load: Bytes, cached: Times) -> (Times, bool) {
        let ends = [load.address, load.address.wrapping_add(load.length - 1)];
        let writer = |address: u32| {
            let place = usize::from(self.writers[(address / GRANULE_BYTES) as usize % GRANULES]) % QUEUE;
            let stored = self.queue[place].bytes;
            let overlaps = load.address.wrapping_sub(stored.address) < stored.length
                || stored.address.wrapping_sub(load.address) < load.length;
            if overlaps { (self.latest + QUEUE - place) % QUEUE } else { QUEUE }
        };
        let age = writer(ends[0]).min(writer(ends[1]));
        if age == QUEUE {
            return (cached, false);
        }
        let Store { bytes: stored, data, retired } = self.queue[(self.latest + QUEUE - age) % QUEUE];
        let latency = match () {
            () if stored.in_vectors || load.in_vectors => self.vector_latency,
            () if stored.length < 4 || stored.length != load.length => self.narrow_latency,
            () if load.near.is_some() && load.near == stored.near => self.near_latency,
            () => self.whole_latency,
        };
        let forwarded = cached.max(data + latency);
        let is_stored = |address: u32| address.wrapping_sub(stored.address) < stored.length;
        // A store reaches the cache some time after it retires.
        let in_cache = retired + self.failed_latency;
        if is_stored(ends[0]) && is_stored(ends[1]) || in_cache.real() <= cached.real() {
            return (forwarded, false);
        }
        (forwarded.held_by(Event::FailedForward, in_cache), true)
    }
}
