//! Git revisions as sides.

use super::*;
use crate::support::{both, have, refusal};

/// `HEAD` is slower than `main`, and the working tree is like `main` again.
fn repository() -> Folder {
    let folder = project(&[("Makefile", &format!("CFLAGS = -O3\n{MAKEFILE}"))]);
    folder.shell(
        "cd app; git init -q -b main; git config user.name test; git config user.email test@example.org
        git add .; git commit -qm fast; git checkout -qb work
        sed -i 's/s += a/s = s * s + a/' sum.c; git commit -qam slow
        git show main:sum.c > sum.c; git add sum.c",
    );
    folder
}

#[test]
fn two_revisions_are_gated_and_the_repository_is_left_alone() {
    if !have(&["git", "make", "cc"]) {
        return;
    }
    let folder = repository();
    let compared = report(&folder, "--old-rev main --new-rev HEAD app");
    assert_eq!([&row(&compared, "sum")["verdict"], &compared["old"]["name"]], ["degraded", "main"]);
    assert_eq!(row(&report(&folder, "--old-rev main app"), "sum")["verdict"], "same");
    both(run(&folder, "--old-rev main --new-rev HEAD --fail-over 10%").current_dir(folder.path("app")), 1);
    let [shown, _] = both(&mut run(&folder, "--old-rev main --new-rev HEAD app --loop sum.c:3"), 0);
    assert!(shown.contains("s = s * s + a"), "the source is the revision's: {shown}");
    let with_compilers = report(&folder, "--old-rev main --new-rev main --old cc --new 'cc -O1' app");
    assert_eq!(
        [&row(&with_compilers, "sum")["verdict"], &with_compilers["new"]["name"]],
        ["degraded", "cc -O1 at main"]
    );
    assert!(refusal(&mut run(&folder, "--old-rev absent app")).contains("no revision `absent`"));
}

#[test]
fn a_part_of_a_repository_may_use_the_rest() {
    if have(&["git", "make", "cc"]) {
        let folder = repository();
        folder.write("app/a/b/c/Makefile", "app:\n\t$(CC) -O3 ../../../*.c -o ../../../app\n");
        folder.shell("cd app; git add a; git commit -qm part");
        assert_eq!(row(&report(&folder, "--old-rev HEAD app/a/b/c"), "sum")["verdict"], "same");
    }
}
