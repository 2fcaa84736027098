//! Tests of `count`. Each result is judged by something that shares no code with the counter: a
//! native run, a single-stepper, the conservation of flow, callgrind, or a count known by construction.

mod callgrind;
mod file;
mod fixtures;
mod flow;
mod growth;
mod lab;
mod paths;
mod reader;
mod refusals;
mod stand_in;
mod stepping;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[test]
fn other_hosts_say_that_they_cannot_count() {
    let run = crate::support::Folder::new().run("count -o counts -- true").assert().code(125);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("unsupported"));
}
