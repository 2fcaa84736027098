//! The comparison as a comment.

use crate::support::{Folder, stdout};

#[test]
fn a_long_comment_fits_and_counts_what_it_left_out() {
    let loops =
        |ii: u32| (1..=2000).map(|line| format!("function_{line} x.c:{line} {ii}")).collect::<Vec<_>>();
    let comment =
        stdout(&mut Folder::with_builds(&loops(1), &loops(2)).run("old new --format markdown --all"));
    let shown = comment.matches("| `x.c:").count();
    assert!(comment.len() < 65_000 && shown > 500);
    assert!(comment.contains(&format!("Left out to fit a comment: {} lines.", 2000 - shown)));
}

#[test]
fn names_cannot_break_the_table_or_call_people() {
    let loops = |ii: u32| [format!("operator|`x @team<b>.c:1 {ii}")];
    let comment = stdout(&mut Folder::with_builds(&loops(1), &loops(2)).run("old new --format markdown"));
    assert!(comment.contains(r"| `@team<b>.c:1` | `operator\|'x` | 1 | 2 | 2.00× |"), "{comment}");
    assert!(comment.contains("@&#8288;team&lt;b&gt;.c:1, from 1 to 2"));
}

#[test]
fn the_worst_copy_of_a_loop_stands_for_the_others() {
    let folder = Folder::with_builds(
        &["f x.h:1 1", "g x.h:1 1", "h x.h:1 1", "i x.h:1 9"],
        &["f x.h:1 2", "g x.h:1 5", "h x.h:1 3", "i x.h:1 1"],
    );
    let comment = stdout(&mut folder.run("old new --format markdown"));
    assert!(comment.contains("| `g +2` | 1 | 5 |") && comment.contains("| `i` | 9 | 1 |"), "{comment}");
    assert!(comment.contains("… and 2 more") && !comment.contains("`f`") && !comment.contains("Left out"));
}
