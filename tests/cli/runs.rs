//! What holds for every command that runs a user's program.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::{Folder, both, stdout};

#[test]
fn both_sides_get_one_name_which_leads_to_their_own_file() {
    let folder = Folder::new();
    folder.write(
        "name.c",
        r#"#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(int count, char **words) {
            puts(words[0]);
            return strcmp(realpath(words[0], 0), realpath("/proc/self/exe", 0)) != 0;
        }"#,
    );
    folder.shell("mkdir a b; cc name.c -o a/prog; cc -O1 name.c -o b/prog; cp b/prog longer-name");
    for sides in ["a/prog b/prog", "a/prog longer-name", "--old cc --new cc name.c"] {
        folder.run(&format!("{sides} --run --fail-over 500%")).assert().success();
        folder.run(&format!("bench {sides} --budget 0.05")).assert().success();
    }
    assert!(folder.path("a/prog").exists() && folder.path("b/prog").exists());
}

#[test]
fn sigkill_leaves_no_process_and_no_folder() {
    for command in ["./hang ./hang --run", "bench ./hang ./hang"] {
        let folder = Folder::new();
        folder.write("hang", "#!/bin/sh\nexec > alive\n(echo started; exec sleep 600) & wait\n");
        folder.shell("chmod +x hang; mkfifo alive; mkdir \"it's temporary\"");
        let temporary = folder.path("it's temporary");
        let mut tool = Command::new(env!("CARGO_BIN_EXE_cyclediff"));
        tool.args(command.split(' ')).current_dir(folder.path("")).env("TMPDIR", &temporary);
        let mut tool = tool.stdout(Stdio::null()).spawn().unwrap();
        let mut alive = std::fs::File::open(folder.path("alive")).unwrap();
        alive.read_exact(&mut [0; 8]).unwrap();
        tool.kill().and_then(|()| tool.wait()).unwrap();
        // The pipe ends when the last process that holds it has gone, and the folders go after them.
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            alive.read_to_end(&mut Vec::new()).unwrap();
            while temporary.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            sender.send(())
        });
        receiver.recv_timeout(std::time::Duration::from_secs(120)).expect(command);
    }
}

#[test]
fn arguments_that_the_user_never_typed_are_not_stored() {
    let folder = Folder::new();
    for script in ["/bin/true $TOKEN; :", "exec /bin/true $TOKEN"] {
        folder.run("count -o counts -- sh -c").arg(script).env("TOKEN", "s3cr3t").assert().success();
        let file = std::fs::read(folder.path("counts")).unwrap();
        let mut stored = Vec::new();
        let body = file.splitn(2, |&byte| byte == b'\n').nth(1).unwrap();
        flate2::read::ZlibDecoder::new(body).read_to_end(&mut stored).unwrap();
        let stored = String::from_utf8_lossy(&stored);
        assert!(stored.contains(script) && !stored.contains("s3cr3t"));
        assert!(stdout(&mut folder.run("stats counts --format json")).contains("\"/bin/true\""));
    }
}

#[test]
fn an_allocation_that_fails_only_under_counting_is_reported() {
    let folder = Folder::new();
    folder.write(
        "limited.c",
        "#include <stdlib.h>\n#include <sys/resource.h>\n
        int main(int count, char **words) {
            setrlimit(RLIMIT_AS, &(struct rlimit){600 << 20, 600 << 20});
            void *volatile memory = malloc(atol(words[1]) << 20);
        }",
    );
    folder.shell("cc limited.c -o limited");
    let [_, message] = both(&mut folder.run("count -o counts -- ./limited 500"), 125);
    assert!(message.contains("counting broke ./limited") && message.contains("600 MB"), "{message}");
    // The first fits, and the second would fail without counting too.
    for megabytes in [1, 700] {
        assert_eq!(both(&mut folder.run(&format!("count -o counts -- ./limited {megabytes}")), 0)[1], "");
    }
}
