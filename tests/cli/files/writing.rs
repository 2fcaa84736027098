//! `-o` and `--bundle`.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::{SUM, built, script};
use crate::support::{both, have, refusal, stdout};

#[test]
fn an_input_is_never_the_output() {
    let folder = built();
    for name in ["data", "model.toml", "cyclediff.toml", "sum.h"] {
        folder.write(name, "");
    }
    folder.write("flags", "-O2");
    folder.shell("ln -s data alias; ln data twin");
    stdout(&mut folder.run("loops sum.o --format json -o saved"));
    let before = folder.files();
    for (arguments, code) in [
        ("--old cc --new cc sum.c -o sum.c", 2),
        ("--old cc --new cc sum.c -o sum.h", 2),
        ("saved sum.o -o ./saved", 2),
        ("loops . -o sum.o", 2),
        ("loops sum.o -o cyclediff.toml", 2),
        ("loops sum.o --cpu model.toml -o model.toml", 2),
        ("bench program program --stdin data -o alias", 2),
        ("bench program program -o twin -- --input=data", 2),
        ("passes trace --passes dce --emit-ir data data", 2),
        ("count -o program -- ./program", 125),
    ] {
        assert!(both(&mut folder.run(arguments), code)[1].contains("cannot write"), "{arguments}");
    }
    assert!(refusal(folder.run("--old cc sum.c -o flags").args(["--new", "cc @flags"])).contains("an input"));
    assert!(folder.files() == before);
}

#[test]
fn a_bad_output_is_refused_before_any_work() {
    let folder = built();
    folder.shell(
        "printf '#!/bin/sh\\ntouch ran\\n' > work; chmod +x work; echo mine > locked; chmod a-w locked",
    );
    for output in ["absent/report", ".", "locked"] {
        for command in ["bench ./work ./work", "./work ./work --run", "--old ./work --new ./work sum.c"] {
            assert!(refusal(&mut folder.run(&format!("{command} -o {output}"))).contains("cannot write"));
        }
    }
    refusal(&mut folder.run("passes blame --old ./work --new ./work sum.c --bundle locked/report"));
    assert!(!folder.path("ran").exists());
}

#[test]
fn descriptors_and_pipes_are_fed() {
    let folder = built();
    let report = stdout(&mut folder.run("loops sum.o"));
    script(
        &folder,
        r#"echo a > appended; { "$CYCLEDIFF" loops sum.o -o /dev/stdout; echo z; } >> appended
        { echo a; "$CYCLEDIFF" loops sum.o -o /dev/fd/1; echo z; } > shared
        echo a > third; "$CYCLEDIFF" loops sum.o -o /dev/fd/3 3>> third; echo z >> third
        mkfifo pipe; { echo a; cat pipe; echo z; } > piped & "$CYCLEDIFF" loops sum.o -o pipe; wait"#,
    );
    for name in ["appended", "shared", "third", "piped"] {
        assert_eq!(folder.read(name), format!("a\n{report}z\n"), "{name}");
    }
}

#[test]
fn links_and_permissions_are_kept() {
    let folder = built();
    let report = stdout(&mut folder.run("loops sum.o"));
    folder.write("long", report.repeat(2));
    folder
        .shell("echo x > private; chmod 600 private; ln -s private link; ln -s made dangling; ln long twin");
    for (output, written) in [("link", "private"), ("dangling", "made"), ("twin", "long")] {
        let inode = || folder.path(output).symlink_metadata().unwrap().ino();
        let before = inode();
        stdout(&mut folder.run(&format!("loops sum.o -o {output}")));
        assert_eq!((folder.read(written), inode()), (report.clone(), before), "{output}");
    }
    assert_eq!(folder.path("private").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_bundle_holds_nothing_stale_and_replaces_only_a_bundle() {
    if !have(&["clang-19", "gcc"]) {
        return;
    }
    let folder = built();
    let blame = |compiler: &str, bundle: &str| {
        let mut command = folder.run(&format!("passes blame k.c --bundle {bundle}"));
        command.args(["--old", &format!("{compiler} -O3"), "--new", &format!("{compiler} -O1")]);
        command
    };
    folder.write("k.c", SUM.replace(" * s + 1", "").replace("sum", "private"));
    stdout(&mut blame("clang-19", "report"));
    assert!(folder.read("report/old.ll").contains("private"));
    folder.write("report/mine.txt", "mine");
    folder.write("k.c", SUM.replace(" * s + 1", ""));
    stdout(&mut blame("gcc", "report"));
    folder.shell("test -f report/mine.txt; test -z \"$(grep -rl private report)\"");

    folder.write("work/old.ll", "mine");
    assert!(refusal(&mut blame("gcc", "work")).contains("old.ll"));
}

#[test]
fn a_failed_build_leaves_the_date_of_the_program() {
    let folder = built();
    let date = || folder.path("program").metadata().unwrap().modified().unwrap();
    let before = date();
    refusal(&mut folder.run("bench --old-build false --new-build false program program"));
    assert_eq!(date(), before);
}

#[test]
fn a_full_disk_is_named_and_the_old_report_kept() {
    let folder = built();
    let mounts =
        std::process::Command::new("unshare").args(["-Urm", "mount", "-t", "tmpfs", "none", "/tmp"]).output();
    if !mounts.is_ok_and(|done| done.status.success()) {
        // No package can grant this, so it is no failure even where the whole suite must run.
        return writeln!(std::io::stderr(), "skipped the test of a full disk: needs user namespaces")
            .unwrap();
    }
    folder.write(
        "inside",
        r#"mount -t tmpfs -o size=16k none disk; echo mine > disk/report; cat /dev/zero > disk/fill
        "$1" man -o disk/report 2> output; cp disk/report kept
        export TMPDIR=$PWD/disk
        "$1" --old cc --new cc sum.c 2> build; "$1" bench program program 2> bench; true"#,
    );
    script(&folder, r#"mkdir disk; unshare -Urm sh inside "$CYCLEDIFF""#);
    for name in ["output", "build", "bench"] {
        assert!(folder.read(name).contains("space"), "{name}: {}", folder.read(name));
    }
    assert_eq!(folder.read("kept"), "mine\n");
}
