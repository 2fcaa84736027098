//! The loops of a graph, and how they nest.
//!
//! A loop is a strongly connected component. Its header is the block that a search from the entry
//! reaches first, and its inner loops are the components left when the header is taken out. Unlike
//! dominators and back edges, this also finds the loops that have more than one way in.

use super::Graph;

/// Taking its header out of an irreducible loop often leaves another, once for each state of a lexer.
/// Past this depth those are not told apart, though the plain loops inside them are still found.
const DEEPEST_TANGLE: usize = 4;
/// The same for any loop. Eight times what C asks of a compiler's nesting of blocks.
const DEEPEST_NEST: usize = 1016;

pub struct Forest {
    /// Every loop comes after the one that encloses it.
    pub loops: Vec<Node>,
    /// The reachable blocks, each before its successors except along an edge to a header.
    pub order: Vec<usize>,
    /// The innermost loop of each block.
    pub innermost: Vec<Option<usize>>,
}

pub struct Node {
    pub header: usize,
    /// With those of its inner loops, in `Forest::order`.
    pub blocks: Vec<usize>,
    pub parent: Option<usize>,
    /// Control can enter elsewhere than at the header.
    pub irreducible: bool,
    /// How many loops have it as their parent.
    pub children: usize,
    depth: usize,
    /// How many of it and the loops around it are irreducible.
    tangles: usize,
}

impl Forest {
    pub fn of(graph: &Graph) -> Forest {
        Forest::find(graph.blocks.len(), graph.entry, |block| &graph.blocks[block].successors)
    }

    /// Blocks are the numbers below `count`.
    pub fn find<'a>(count: usize, entry: usize, successors: impl Fn(usize) -> &'a [usize]) -> Forest {
        let order = reverse_postorder(count, entry, &successors);
        let mut predecessors = vec![Vec::new(); count];
        let mut rank = vec![0; count];
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position;
            successors(block).iter().for_each(|&next| predecessors[next].push(block));
        }

        let mut forest = Forest { loops: Vec::new(), order: order.clone(), innermost: vec![None; count] };
        let mut open = vec![false; count];
        let mut regions = vec![(order, None::<usize>)];
        while let Some((region, parent)) = regions.pop() {
            region.iter().for_each(|&block| open[block] = true);
            // Kosaraju's method: in reverse postorder, what reaches a block and is still open is its component.
            for &header in &region {
                if !std::mem::take(&mut open[header]) {
                    continue;
                }
                let mut blocks = vec![header];
                let mut next = 0;
                while let Some(&block) = blocks.get(next) {
                    blocks
                        .extend(predecessors[block].iter().filter(|&&from| std::mem::take(&mut open[from])));
                    next += 1;
                }
                if blocks.len() > 1 || predecessors[header].contains(&header) {
                    blocks.sort_unstable_by_key(|&block| rank[block]);
                    let inside = blocks[1..].to_vec();
                    let index = forest.add(blocks, parent, &predecessors);
                    if index.is_none()
                        && let Some(mut own) = small_loop(header, &successors, &predecessors)
                    {
                        own.sort_unstable_by_key(|&block| rank[block]);
                        forest.add(own, parent, &predecessors);
                    }
                    regions.push((inside, index.or(parent)));
                }
            }
        }
        forest
    }

    /// `None` if the loop lies too deep to be told from its parent.
    fn add(
        &mut self,
        blocks: Vec<usize>,
        parent: Option<usize>,
        predecessors: &[Vec<usize>],
    ) -> Option<usize> {
        let index = self.loops.len();
        blocks.iter().for_each(|&block| self.innermost[block] = Some(index));
        let mut ways_in = blocks[1..].iter().flat_map(|&block| &predecessors[block]);
        let irreducible = ways_in.any(|&from| self.innermost[from] != Some(index));
        let (depth, tangles) =
            parent.map_or((0, 0), |parent| (self.loops[parent].depth, self.loops[parent].tangles));
        let (depth, tangles) = (depth + 1, tangles + usize::from(irreducible));
        if depth > DEEPEST_NEST || tangles > DEEPEST_TANGLE {
            blocks.iter().for_each(|&block| self.innermost[block] = parent);
            return None;
        }
        parent.into_iter().for_each(|parent| self.loops[parent].children += 1);
        self.loops.push(Node { header: blocks[0], blocks, parent, irreducible, children: 0, depth, tangles });
        Some(index)
    }

    /// The loops that hold `block`, innermost first.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    pub fn contains(&self, index: usize, block: usize) -> bool {
        self.around(block).any(|around| around == index)
    }

    /// The loop's blocks that are in none of its inner loops.
    pub fn own_blocks(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        self.loops[index].blocks.iter().copied().filter(move |&block| self.innermost[block] == Some(index))
    }
}

/// The cycles through `header` that nothing else enters and that hold no other, such as one state of a lexer.
fn small_loop<'a>(
    header: usize,
    successors: &impl Fn(usize) -> &'a [usize],
    predecessors: &[Vec<usize>],
) -> Option<Vec<usize>> {
    const MOST_BLOCKS: usize = 32;
    let mut reached = vec![header];
    for next in 0..MOST_BLOCKS {
        for &to in reached.get(next).map_or(&[][..], |&block| successors(block)) {
            if !reached.contains(&to) && predecessors[to].iter().all(|from| reached.contains(from)) {
                reached.push(to);
            }
        }
    }
    // Each block was reached after all its predecessors, so one pass backwards finds those that lead back.
    let mut own = Vec::new();
    for &block in reached.iter().rev() {
        if successors(block).iter().any(|to| *to == header || own.contains(to)) {
            own.push(block);
        }
    }
    Some(own).filter(|own| own.contains(&header))
}

/// The blocks that can be reached from `entry`.
pub(super) fn reverse_postorder<'a>(
    count: usize,
    entry: usize,
    successors: &impl Fn(usize) -> &'a [usize],
) -> Vec<usize> {
    let mut seen = vec![false; count];
    seen[entry] = true;
    let mut order = Vec::new();
    let mut stack = vec![(entry, successors(entry).iter())];
    while let Some((block, unvisited)) = stack.last_mut() {
        match unvisited.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
            Some(&next) => stack.push((next, successors(next).iter())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn forest(edges: &[Vec<usize>]) -> Forest {
        Forest::find(edges.len(), 0, |block| &edges[block])
    }

    #[test]
    fn a_nest_has_parents_and_own_blocks() {
        let found = forest(&[vec![1], vec![2], vec![2, 3], vec![1, 4], vec![]]);
        let shape: Vec<_> =
            found.loops.iter().map(|each| (each.header, each.parent, each.irreducible)).collect();
        assert_eq!(shape, [(1, None, false), (2, Some(0), false)]);
        assert_eq!(found.own_blocks(0).collect::<Vec<_>>(), [1, 3]);
    }

    #[test]
    fn a_second_way_in_makes_a_loop_irreducible() {
        let found = forest(&[vec![1, 2], vec![2], vec![1, 3], vec![]]);
        assert!(matches!(&found.loops[..], [only] if only.irreducible && only.blocks.len() == 2));
    }

    #[test]
    fn a_reachable_block_is_in_a_loop_exactly_when_it_reaches_itself() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let count = random.random_range(1..12);
            let edges: Vec<Vec<usize>> = (0..count)
                .map(|_| (0..random.random_range(0..3)).map(|_| random.random_range(0..count)).collect())
                .collect();
            let found = forest(&edges);
            for &block in &found.order {
                let mut reached = edges[block].clone();
                for _ in 0..count {
                    reached.extend(reached.clone().into_iter().flat_map(|from| edges[from].clone()));
                    reached.sort_unstable();
                    reached.dedup();
                }
                assert_eq!(found.innermost[block].is_some(), reached.contains(&block), "{edges:?}");
            }
        }
    }
}
