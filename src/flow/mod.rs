//! Control flow: graphs, loops, and what changes from one trip to the next.

mod build;
mod forest;
mod forwards;
mod graph;
mod jump_table;
mod landing;
mod linear;
mod paths;
mod roles;
mod symbolic;
mod trip;
mod unroll;

pub use forest::Forest;
pub use graph::{Graph, Image, may_loop, sweep};
pub use paths::{Paths, Step};
pub use roles::{Member, Pace, loops_after, roles};
pub use symbolic::{Entry, Evaluator};
pub use trip::{Motion, Piece, Stream};
pub use unroll::{Clues, Unroll, unroll};
