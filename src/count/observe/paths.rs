//! Counts one thread's acyclic paths, from its blocks in order.
//!
//! The paths so far form a tree, and a node of it is all the state that a running function has. So each block is one step of
//! an automaton, which only counts how often each transition was made. A call puts the node aside, under the stack pointer
//! with which its return will come. That needs no balance of calls and returns, so signals, exceptions, `longjmp` and
//! coroutines take care of themselves: a path that is never taken up again ends at its call.

use rustc_hash::FxHashMap;

use super::tape::{Exit, Known};
use crate::count::record::{Location, Record};
use crate::count::translate::{Flow, decoder};

/// The node before any block.
const ROOT: u32 = 0;
const NO_SPAN: u32 = u32::MAX;
/// Branches in a row multiply, so without a limit a long run's paths would fill any memory.
const MOST_NODES: usize = 1 << 20;

/// Instructions of a span, with no cut among them.
#[derive(Clone, Copy)]
struct Part {
    span: usize,
    last: Location,
    /// The addresses to which the last can lead, if it says.
    successors: Option<[u64; 2]>,
}

struct Node {
    parent: u32,
    /// An index into `Walker::parts`.
    part: u32,
    ends: u64,
}

#[derive(Clone, Copy)]
struct Transition {
    span: u32,
    to: u32,
    count: u64,
}

pub struct Walker {
    node: u32,
    nodes: Vec<Node>,
    children: FxHashMap<(u32, u32), u32>,
    parts: Vec<Part>,
    parts_of_span: FxHashMap<u32, std::ops::Range<u32>>,
    /// For each node, its first two transitions. The rest are in `others`.
    transitions: Vec<[Transition; 2]>,
    others: FxHashMap<(u32, u32), Transition>,
    /// The paths that a transition ends, by its node and span.
    ended_by: Vec<((u32, u32), u32)>,
    /// The stack pointers and nodes of callers. Those that do not return in order go to `waiting`.
    frames: Vec<(u32, u32)>,
    waiting: FxHashMap<u32, u32>,
    is_crowded: bool,
}

impl Walker {
    pub fn new() -> Walker {
        let (nodes, children, parts, parts_of_span, transitions, others, ended_by, frames, waiting) =
            Default::default();
        let is_crowded = false;
        let mut walker = Walker {
            node: ROOT,
            nodes,
            children,
            parts,
            parts_of_span,
            transitions,
            others,
            ended_by,
            frames,
            waiting,
            is_crowded,
        };
        walker.add_node(ROOT, 0);
        walker
    }

    /// Does what `step` would for records without addresses, as far as they hold nothing new, and never for the last.
    /// Gives the rest. Nearly all the time of `--paths` is spent here.
    pub fn hurry<'w>(&mut self, mut words: &'w [u32], known: &[Known]) -> &'w [u32] {
        let mut node = self.node;
        while let &[block, stack, _, ..] = words {
            let Some(&Known { span, exit, words: 1.., .. }) = known.get(block as usize) else { break };
            let pair = &mut self.transitions[node as usize];
            let is_second = pair[1].span == span;
            if std::hint::select_unpredictable(is_second, span, pair[0].span) == span {
                node = std::hint::select_unpredictable(is_second, pair[1].to, pair[0].to);
                pair[usize::from(is_second)].count += 1;
            } else {
                let Some(transition) = self.others.get_mut(&(node, span)) else { break };
                transition.count += 1;
                node = transition.to;
            }
            if exit == Exit::SameFrame {
                words = &words[1..];
            } else {
                self.node = node;
                self.change_frame(exit, stack);
                (node, words) = (self.node, &words[2..]);
            }
        }
        self.node = node;
        words
    }

    /// `stack` is the stack pointer before the block's call or return.
    #[inline]
    pub fn step(&mut self, block: &Known, stack: u32, record: &mut Record) {
        let span = block.span;
        let own = self.transitions[self.node as usize].iter_mut().find(|transition| transition.span == span);
        match own.or_else(|| self.others.get_mut(&(self.node, span))) {
            Some(transition) => {
                transition.count += 1;
                self.node = transition.to;
            }
            None => self.step_anew(span, record),
        }
        self.change_frame(block.exit, stack);
    }

    #[inline(always)]
    fn change_frame(&mut self, exit: Exit, stack: u32) {
        match exit {
            Exit::SameFrame => {}
            Exit::Call => self.put_aside(stack.wrapping_sub(8)),
            Exit::Return => self.take_up(stack),
        }
    }

    /// Stack pointers are even, so a signal's frame cannot be taken for a call's.
    pub fn enter_handler(&mut self, stack: u32) {
        self.put_aside(stack | 1);
    }

    pub fn leave_handler(&mut self, stack: u32) {
        self.take_up(stack | 1);
    }

    #[inline(always)]
    fn put_aside(&mut self, stack: u32) {
        /// Calls that never return would pile up.
        const MOST_FRAMES: usize = 1 << 16;
        if self.frames.len() == MOST_FRAMES {
            self.file_frames();
        }
        self.frames.push((stack, std::mem::replace(&mut self.node, ROOT)));
    }

    #[inline(always)]
    fn take_up(&mut self, stack: u32) {
        self.nodes[self.node as usize].ends += 1;
        self.node = match self.frames.pop_if(|frame| frame.0 == stack) {
            Some((_, node)) => node,
            None => {
                self.file_frames();
                self.waiting.remove(&stack).unwrap_or(ROOT)
            }
        };
    }

    #[cold]
    fn file_frames(&mut self) {
        for (stack, node) in self.frames.drain(..) {
            if let Some(abandoned) = self.waiting.insert(stack, node) {
                self.nodes[abandoned as usize].ends += 1;
            }
        }
    }

    #[cold]
    fn step_anew(&mut self, span: u32, record: &mut Record) {
        let from = self.node;
        let start = record.span(span as usize).0;
        let goes_on = from != ROOT && {
            let Part { last, successors, .. } = self.parts[self.nodes[from as usize].part as usize];
            // A handler may change the program counter, and a call may return elsewhere.
            successors.is_none_or(|successors| successors.contains(&start.address))
                && !record.back_edges.cuts(last, start, &mut record.objects)
        };
        let has_room = self.nodes.len() < MOST_NODES;
        self.is_crowded |= !has_room;
        let mut ended = Vec::new();
        for (at, part) in self.parts_of(span, record).enumerate() {
            let is_known = self.children.contains_key(&(self.node, part));
            if at > 0 || !goes_on || !(has_room || is_known) {
                ended.push(std::mem::replace(&mut self.node, ROOT));
            }
            self.node = self
                .children
                .get(&(self.node, part))
                .copied()
                .unwrap_or_else(|| self.add_node(self.node, part));
        }
        self.ended_by.extend(ended.into_iter().map(|node| ((from, span), node)));
        let transition = Transition { span, to: self.node, count: 1 };
        match self.transitions[from as usize].iter_mut().find(|free| free.span == NO_SPAN) {
            Some(free) => *free = transition,
            None => drop(self.others.insert((from, span), transition)),
        }
    }

    fn add_node(&mut self, parent: u32, part: u32) -> u32 {
        let number = self.nodes.len() as u32;
        self.nodes.push(Node { parent, part, ends: 0 });
        self.transitions.push([Transition { span: NO_SPAN, to: ROOT, count: 0 }; 2]);
        self.children.extend((number != ROOT).then_some(((parent, part), number)));
        number
    }

    /// A span has several if control falls into a loop's header from its end, or into the next function.
    fn parts_of(&mut self, span: u32, record: &mut Record) -> std::ops::Range<u32> {
        if let Some(parts) = self.parts_of_span.get(&span) {
            return parts.clone();
        }
        let (start, bytes) = record.span(span as usize);
        let bytes = bytes.to_vec();
        let at = |address| Location { address, ..start };
        let offset = |address: u64| (address - start.address) as usize;
        let (first_part, mut first) = (self.parts.len() as u32, start);
        for instruction in decoder(&bytes, start.address) {
            let (last, next) = (at(instruction.ip()), at(instruction.next_ip()));
            if offset(next.address) < bytes.len() && !record.back_edges.cuts(last, next, &mut record.objects)
            {
                continue;
            }
            let successors = match Flow::of(&instruction) {
                Flow::IndirectJump => None,
                Flow::Jump(target) => Some([target; 2]),
                Flow::Branch(target) => Some([target, next.address]),
                _ => Some([next.address; 2]),
            };
            let span = record.number(first, &bytes[offset(first.address)..offset(next.address)]);
            self.parts.push(Part { span, last, successors });
            first = next;
        }
        self.parts_of_span.insert(span, first_part..self.parts.len() as u32);
        first_part..self.parts.len() as u32
    }

    pub fn finish(mut self, process: usize, record: &mut Record) {
        self.file_frames();
        for node in self.waiting.values().copied().chain([self.node]) {
            self.nodes[node as usize].ends += 1;
        }
        for &((from, span), node) in &self.ended_by {
            let made = self.transitions[from as usize].iter().chain(self.others.get(&(from, span)));
            self.nodes[node as usize].ends +=
                made.filter(|each| each.span == span).map(|each| each.count).sum::<u64>();
        }
        let paths = record.paths.entry(process).or_default();
        for (number, node) in (0..).zip(&self.nodes).skip(1).filter(|(_, node)| node.ends > 0) {
            let upwards =
                std::iter::successors(Some(number), |&at: &u32| Some(self.nodes[at as usize].parent));
            let parts = upwards.take_while(|&at| at != ROOT).map(|at| self.nodes[at as usize].part);
            let mut spans: Vec<u32> = parts.map(|part| self.parts[part as usize].span as u32).collect();
            spans.reverse();
            *paths.entry(spans.into()).or_default() += node.ends;
        }
        if self.is_crowded {
            record.note("there were too many different paths, so the later ones are counted in pieces");
        }
    }
}
