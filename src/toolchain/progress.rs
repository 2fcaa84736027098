//! Progress on standard error. A terminal gets a line that is wiped at the end. A log, as in CI, gets a new
//! line now and then, and so none for a short step.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const TICK: Duration = Duration::from_millis(250);
const TICKS_A_LOG_LINE: u32 = 40;

/// For one long step.
pub fn waiting(message: String) -> ProgressBar {
    watching(move || message.clone())
}

/// For a step whose state can be asked for.
pub fn watching(message: impl Fn() -> String + Send + 'static) -> ProgressBar {
    start(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})", message)
}

/// For many steps.
pub fn counting(message: &str, steps: usize) -> ProgressBar {
    let message = message.to_string();
    start(ProgressBar::new(steps as u64), "{msg} {bar:30} {pos}/{len} ({elapsed})", move || message.clone())
}

fn start(bar: ProgressBar, template: &str, message: impl Fn() -> String + Send + 'static) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let (weak, is_terminal) = (bar.downgrade(), std::io::stderr().is_terminal());
    std::thread::spawn(move || {
        for tick in 1.. {
            std::thread::sleep(TICK);
            let Some(bar) = weak.upgrade() else { return };
            if is_terminal {
                bar.set_message(message());
                bar.tick();
            } else if tick % TICKS_A_LOG_LINE == 0 {
                let steps =
                    bar.length().map(|steps| format!(", {} of {steps}", bar.position())).unwrap_or_default();
                let _ = writeln!(
                    std::io::stderr(),
                    "progress: {}{steps} ({} s)",
                    message(),
                    bar.elapsed().as_secs()
                );
            }
        }
    });
    bar
}
