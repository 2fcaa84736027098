//! Runs each file in `traps/` and `programs/` natively and counted. Output and exit status must be
//! the same. Comments of the form `KEY: VALUE` at the top of the file say the rest:
//!
//! | Key | Value |
//! |---|---|
//! | `needs` | Programs without which the fixture is skipped, besides the first word of each command |
//! | `build` | A shell command, with the file in `$SOURCE`. With several, each is a case of its own |
//! | `run` | The command, if not `./a.out`. The file is in the folder, under its own name |
//! | `check` | Any of `stepping` and `flow` |
//! | `entries` | A function, and how often it is entered in each process that enters it |
//! | `instructions`, `processes`, `threads` | The total |
//! | `object`, `note` | Text in some object's path, or in some note |
//! | `incomplete` | Text in the reason for which some process is incomplete. Otherwise none is |
//! | `refused` | Text in the message with which counting gives up, and lets the program finish |
//!
//! `FIXTURE=NAME` in the environment runs only the files whose names contain `NAME`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::path::Path;

use super::lab::{COUNT, Lab, assert_same, text};
use super::reader::Counts;
use super::{flow, paths, stepping};
use crate::support::{have, project};

#[test]
fn traps_are_avoided() {
    check_folder("traps", &[]);
}

#[test]
fn traps_are_avoided_with_paths_and_a_simulation() {
    check_folder("traps", &["--paths", "--simulate", "--cpu=skylake"]);
}

#[test]
fn traps_are_avoided_in_hot_code() {
    check_folder("traps", &["--eager"]);
}

#[test]
fn everyday_programs_give_their_native_output() {
    check_folder("programs", &[]);
}

fn check_folder(folder: &str, flags: &[&str]) {
    let wanted = std::env::var("FIXTURE").unwrap_or_default();
    let mut failed = Vec::new();
    for entry in project("tests/cli/count").join(folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.contains(&wanted) && !name.ends_with(".h") {
            println!("{name}");
            if std::panic::catch_unwind(|| Fixture::read(&path).check(flags)).is_err() {
                failed.push(name.to_owned());
            }
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}

struct Fixture<'a> {
    path: &'a Path,
    directions: Vec<(String, String)>,
}

impl Fixture<'_> {
    fn read(path: &Path) -> Fixture<'_> {
        let pattern = regex::Regex::new(r"^(?://|#|--) ([a-z]+): (.*)").unwrap();
        let source = std::fs::read_to_string(path).unwrap();
        let found =
            source.lines().take_while(|line| !line.is_empty()).filter_map(|line| pattern.captures(line));
        Fixture { path, directions: found.map(|found| (found[1].into(), found[2].into())).collect() }
    }

    fn all(&self, key: &str) -> Vec<&str> {
        self.directions.iter().filter(|direction| direction.0 == key).map(|direction| &*direction.1).collect()
    }

    fn check(&self, flags: &[&str]) {
        let commands = [self.all("build"), self.all("run")].concat();
        let programs =
            commands.iter().filter_map(|line| line.split(' ').next().filter(|it| !it.contains('/')));
        if !have(&programs.chain(self.all("needs").iter().flat_map(|it| it.split(' '))).collect::<Vec<_>>()) {
            return;
        }
        let builds = self.all("build");
        for build in if builds.is_empty() { vec!["true"] } else { builds } {
            let lab = Lab::new();
            std::fs::copy(self.path, lab.path("").join(self.path.file_name().unwrap())).unwrap();
            lab.build(build, self.path);
            let words = shell_words::split(self.all("run").first().unwrap_or(&"./a.out")).unwrap();
            self.check_run(&lab, &words.iter().map(String::as_str).collect::<Vec<_>>(), flags);
        }
    }

    fn check_run(&self, lab: &Lab, command: &[&str], flags: &[&str]) {
        let (native, counted) = (lab.run(&[command]), lab.run(&[&COUNT[..2], flags, &COUNT[2..], command]));
        let is_whole = self.all("incomplete").is_empty();
        assert!(
            native.status.success() || !is_whole,
            "natively: {}: {}",
            native.status,
            text(&native.stderr)
        );
        if let [reason] = self.all("refused")[..] {
            assert!(text(&counted.stderr).contains(reason), "{counted:?}");
            assert_eq!((counted.status.code(), counted.stdout), (Some(125), native.stdout));
            return assert!(lab.counts().processes[0].incomplete.as_ref().unwrap().contains(reason));
        }
        assert_same(&counted, &native);
        let counts = lab.counts();
        assert_eq!(counts.command, command);
        assert_eq!(counts.processes.iter().all(|process| process.incomplete.is_none()), is_whole);
        paths::assert_complete(&counts);
        for (key, value) in &self.directions {
            expect(&counts, key, value);
        }
        for check in self.all("check").iter().flat_map(|checks| checks.split(' ')) {
            match check {
                "stepping" => stepping::assert_agrees(lab, command, flags),
                "flow" => flow::assert_conserved(&counts),
                _ => panic!("unknown check {check}"),
            }
        }
    }
}

fn expect(counts: &Counts, key: &str, value: &str) {
    let number = |text: &str| text.parse::<u64>().unwrap();
    let some_has =
        |texts: &[String]| assert!(texts.iter().any(|it| it.contains(value)), "{value}: {texts:?}");
    let processes = || counts.processes.iter();
    match key {
        "entries" => {
            let (symbol, expected) = value.split_once(' ').unwrap();
            assert_eq!(
                counts.entries(symbol),
                expected.split(' ').map(number).collect::<Vec<_>>(),
                "{symbol}"
            );
        }
        "instructions" => assert_eq!(counts.instructions(), number(value)),
        "processes" => assert_eq!(processes().len() as u64, number(value)),
        "threads" => assert_eq!(processes().map(|process| process.threads).sum::<u64>(), number(value)),
        "object" => some_has(&counts.objects),
        "note" => some_has(&counts.notes),
        "incomplete" => some_has(&processes().filter_map(|it| it.incomplete.clone()).collect::<Vec<_>>()),
        "needs" | "build" | "run" | "check" => {}
        _ => panic!("unknown key {key}"),
    }
}
