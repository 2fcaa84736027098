//! Chooses the instructions that a long loop is shown by.

use super::align::{Aligned, Copies};

/// In a run, a source line is worth showing only if an instruction of it has this share of the cycles.
const LEAST_SHARE_SHOWN: f64 = 0.002;

/// The instructions of one source line.
pub struct Group<'a> {
    pub number: Option<u32>,
    /// The line of a function that is inlined there.
    pub inlined: Option<u32>,
    pub code: Vec<Aligned<'a>>,
}

impl Aligned<'_> {
    pub fn copies(&self) -> impl Iterator<Item = &Copies<'_>> {
        self.sides.iter().flatten()
    }

    /// On each side.
    pub fn cycles(&self) -> [f64; 2] {
        self.sides
            .each_ref()
            .map(|side| side.as_ref().and_then(Copies::usage).map_or(0.0, |usage| usage.cycles))
    }

    pub fn is_cold(&self) -> bool {
        self.copies().all(|each| each.usage().map_or(each.all[0].off_path, |usage| usage.count == 0))
    }

    pub fn is_inner(&self) -> bool {
        self.copies().all(|each| each.all[0].in_inner_loop)
    }

    /// How likely it is to be the reason: by its cycles in a run, or else by its marks.
    fn interest(&self) -> f64 {
        if self.copies().any(|each| each.usage().is_some()) {
            let [old, new] = self.cycles();
            return old.max(new) + (new - old).abs();
        }
        let is_marked = self.copies().any(|each| each.all[0].binds || each.all[0].is_spill);
        let points =
            [(!self.is_cold(), 8.0), (!self.is_inner(), 4.0), (is_marked, 2.0), (!self.is_same, 1.0)];
        points.into_iter().filter_map(|(applies, points)| applies.then_some(points)).sum()
    }
}

/// For each instruction of each group, whether it is shown, so that they take about `most` lines.
pub fn choose(groups: &[Group], most: usize) -> Vec<Vec<bool>> {
    // The source line, the gap above it, and a line for what is folded.
    const FRAME: usize = 3;
    let is_short = groups.iter().map(|group| group.code.len() + FRAME - 1).sum::<usize>() <= most;
    let mut is_shown: Vec<_> = groups.iter().map(|group| vec![is_short; group.code.len()]).collect();
    if is_short {
        return is_shown;
    }
    let all_cycles: f64 = groups.iter().flat_map(|group| &group.code).flat_map(Aligned::cycles).sum();
    let is_warm = |each: &Aligned| {
        !each.is_cold() && each.cycles().iter().sum::<f64>() >= LEAST_SHARE_SHOWN * all_cycles
    };
    let has_warm = groups.iter().flat_map(|group| &group.code).any(is_warm);

    // Whole source lines are chosen, since half of one is hard to read. Only a very long one is thinned out.
    let mut ranked: Vec<(usize, Vec<usize>)> = Vec::new();
    for (at, Group { code, .. }) in groups.iter().enumerate() {
        let mut order: Vec<usize> =
            (0..code.len()).filter(|&each| !has_warm || !code[each].is_cold()).collect();
        order.sort_by(|&a, &b| code[b].interest().total_cmp(&code[a].interest()));
        ranked.extend((!has_warm || code.iter().any(is_warm)).then_some((at, order)));
    }
    let merit = |(at, order): &(usize, Vec<usize>)| {
        let interests = order.iter().map(|&each| groups[*at].code[each].interest());
        if all_cycles > 0.0 { interests.sum() } else { interests.fold(0.0, f64::max) }
    };
    ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let longest = (most / ranked.len().clamp(1, 3)).saturating_sub(FRAME);
    let mut room = most;
    for (at, order) in ranked {
        let count = order.len().min(longest);
        let Some(left) = room.checked_sub(count + FRAME) else { continue };
        order[..count].iter().for_each(|&each| is_shown[at][each] = true);
        room = left;
    }
    is_shown
}
