//! The limits on a trip's cycles, and what the code alone leaves open.

/// One reason why a trip cannot take fewer cycles. II is the largest of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub kind: BoundKind,
    /// What is exhausted, in a few words: `dependency chain`, `.D units`, `ports 0,1`.
    pub name: String,
    /// Cycles a trip.
    pub cycles: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BoundKind {
    /// A chain of results that runs from one trip into the next.
    Dependency,
    /// Execution ports or functional units.
    Resource,
    /// Slots through which instructions enter the core.
    Issue,
    /// Taken branches and instruction delivery, wherever the loop lies.
    FrontEnd,
    /// Instruction delivery at the address where the loop happens to lie.
    Placement,
    /// The trips of long inner loops, added to the cycles of the code around them.
    InnerLoops,
    /// Callees that are not spelled out, added to the cycles of the code around them.
    Calls,
    /// Cache lines that cannot all stay in the first cache.
    Memory,
}

/// One way round a loop, at its best address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Way {
    /// Cycles a trip, if the callees take their cheapest paths and if they take their dearest.
    pub cycles: (f64, f64),
    /// Its source lines, as distances from the loop's own. Empty where there is only one way.
    pub lines: Vec<i32>,
    pub leeways: Vec<Leeway>,
    /// It is taken only where two values are equal, which compilers too take to be rare.
    pub is_rare: bool,
}

/// What a trip may cost beyond its figure, depending on the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Leeway {
    pub kind: LeewayKind,
    /// A callee or a mnemonic. Two builds' leeways of one kind and name take the same time.
    pub name: String,
    /// How often it comes up in a trip.
    pub times: f64,
    /// The cycles that it adds each time, at least and at most. There may be no most.
    pub least: f64,
    pub most: Option<f64>,
}

impl Leeway {
    /// The name of a callee that is not known.
    pub const THROUGH_POINTER: &str = "a function pointer";

    /// Keeps one entry for each kind and name.
    pub fn add_to(self, leeways: &mut Vec<Leeway>) {
        match leeways.iter_mut().find(|known| (known.kind, &known.name) == (self.kind, &self.name)) {
            Some(known) => {
                known.times += self.times;
                known.most = known.most.zip(self.most).map(|(a, b)| a.max(b));
            }
            None => leeways.push(self),
        }
    }

    pub fn described(&self) -> String {
        match self.kind {
            LeewayKind::Call if self.name == Leeway::THROUGH_POINTER => "a call through a pointer".into(),
            LeewayKind::Call => format!("a call to {}", self.name),
            LeewayKind::InnerLoop => "an inner loop".into(),
            _ => format!("`{}`", self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeewayKind {
    Call,
    Instruction,
    InnerLoop,
    /// The rest are mispredictions and cache misses, which only one side of a pair risks.
    Branch,
    LoopExit,
    IndirectJump,
    Stride,
    NoPrefetch,
    StreamingStores,
    CachedStores,
}

impl LeewayKind {
    pub fn is_hazard(self) -> bool {
        self >= LeewayKind::Branch
    }
}
