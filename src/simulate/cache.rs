//! A set-associative cache that evicts what was used least recently.

pub struct Cache {
    /// For each set, its lines plus one, latest first. Zero is an empty way, so that unused sets cost no memory.
    tags: Vec<u32>,
    ways: usize,
    set_mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup {
    Hit,
    /// A miss in a set that has never been full.
    Cold,
    Miss,
}

impl Cache {
    /// The number of sets is a power of two, so an odd size gets more ways.
    pub fn new(lines: f64, ways: f64) -> Cache {
        const MOST_LINES: usize = 1 << 24;
        const MOST_WAYS: usize = 64;
        let lines = (lines as usize).clamp(1, MOST_LINES);
        let sets = 1 << (lines / (ways as usize).clamp(1, MOST_WAYS)).max(1).ilog2();
        Cache { tags: vec![0; lines / sets * sets], ways: lines / sets, set_mask: sets as u32 - 1 }
    }

    pub fn lines(&self) -> usize {
        self.tags.len()
    }

    #[inline(always)]
    pub fn touch(&mut self, line: u32) -> Lookup {
        let set = &mut self.tags[(line & self.set_mask) as usize * self.ways..][..self.ways];
        let tag = line.wrapping_add(1);
        if set[0] == tag {
            return Lookup::Hit;
        }
        let mut moving = tag;
        for way in set {
            moving = std::mem::replace(way, moving);
            if moving == tag {
                return Lookup::Hit;
            }
        }
        if moving == 0 { Lookup::Cold } else { Lookup::Miss }
    }
}
