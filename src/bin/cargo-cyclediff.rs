//! `cargo cyclediff …` runs the `cyclediff` beside it, which takes the current project when none is named.

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    // Cargo passes the name of the command first.
    arguments.next_if(|first| first == "cyclediff");
    let name = format!("cyclediff{}", std::env::consts::EXE_SUFFIX);
    let mut command = Command::new(std::env::current_exe().unwrap_or_default().with_file_name(name));
    command.args(arguments);
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let error = match command.status() {
        Ok(status) => return ExitCode::from(status.code().unwrap_or(2) as u8),
        Err(error) => error,
    };
    eprintln!(
        "error: cannot run {}: {error}; install it beside this program",
        command.get_program().display()
    );
    ExitCode::from(2)
}
