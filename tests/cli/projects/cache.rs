//! Builds are kept, and never used once they are stale.

use super::*;
use crate::support::{have, stdout};

/// A project whose builds leave a mark each, with a compiler and a header of its own outside it.
fn watched() -> Folder {
    let folder = project(&[("sum.c", &format!("#include <outside.h>\n{SUM}"))]);
    folder.write("app/Makefile", format!("{MAKEFILE}\techo >> {}\n", folder.path("marks").display()));
    folder.write("include/outside.h", "");
    folder.write("script", "#!/bin/sh\nexec gcc \"$@\"\n");
    folder.shell("install -m 755 script compiler");
    folder
}

fn ask(folder: &Folder, flag: &str) -> assert_cmd::Command {
    let line = format!("'./compiler -isystem include {flag}'");
    run(folder, &format!("--old {line} --new {line} app"))
}

fn builds(folder: &Folder) -> usize {
    folder.read("marks").lines().count()
}

#[test]
fn a_build_is_used_again_until_anything_that_made_it_changes() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let folder = watched();
    let first = stdout(&mut ask(&folder, "-O2"));
    folder.write("app/report.html", "");
    assert_eq!((stdout(&mut ask(&folder, "-O2")), builds(&folder)), (first, 1));
    let changes = [
        "cp -p app/sum.c dated; sed 's/+=/-=/' dated > app/sum.c; touch -r dated app/sum.c",
        "echo > include/outside.h",
        "echo >> compiler",
        "touch app/new.h",
        "rm app/new.h",
    ];
    for (done, change) in changes.iter().enumerate() {
        folder.shell(change);
        stdout(&mut ask(&folder, "-O2"));
        assert_eq!(builds(&folder), done + 2, "{change}");
    }
    assert!(stdout(&mut run(&folder, "cache")).contains(": 1 build,"), "stale builds are removed");
    stdout(&mut ask(&folder, "-O1"));
    stdout(ask(&folder, "-O1").env("CFLAGS", "-DX"));
    assert_eq!(builds(&folder), changes.len() + 3);
    assert!(stdout(&mut run(&folder, "cache --clear")).contains(": 0 builds,"));
}

#[test]
fn commands_at_once_share_one_build_and_the_limit_spares_what_is_in_use() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let folder = watched();
    let ask = |flag| stdout(ask(&folder, flag).env("CYCLEDIFF_CACHE_MB", "0"));
    let answers = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| ask("-O2"))).map(|each| each.join().unwrap())
    });
    assert!(answers.iter().all(|answer| *answer == answers[0]) && builds(&folder) == 1, "{answers:?}");
    ask("-O1");
    assert!(stdout(&mut run(&folder, "cache")).contains(": 1 build,"));
}
