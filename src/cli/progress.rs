//! Progress on standard error, and the signals that stop it.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use super::note;

/// The bar gives way on a narrow terminal, because a number that is cut short would mislead.
const TEMPLATE: &str = "{wide_bar} {human_pos}/{human_len} steps  {rate}  {eta} left  {msg}";
/// How often a line is printed where there is no terminal.
const LINE_EVERY: Duration = Duration::from_secs(5);

static STOP: AtomicBool = AtomicBool::new(false);

/// A bar on a terminal, and plain lines elsewhere.
pub struct Meter {
    bar: ProgressBar,
    last_line: Option<Mutex<Instant>>,
}

/// From now on Ctrl-C and SIGTERM stop the work after its iteration. A second one exits at once.
pub fn catch_signals() {
    let handled = ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    });
    if let Err(cause) = handled {
        note(&format!("warning: Ctrl-C will end the command without saving: {cause}"));
    }
}

fn verdict() -> ControlFlow<()> {
    if STOP.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

impl Meter {
    pub fn start(done: u64, steps: u64) -> Self {
        let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = write!(out, "{:.0} steps/s", state.per_sec());
        };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar =
            ProgressBar::new(steps).with_style(style.with_key("rate", rate)).with_position(done);
        bar.reset_eta();
        Self {
            bar,
            last_line: (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now())),
        }
    }

    /// Shows that `steps` are done, and says whether to go on.
    pub fn show(&self, steps: u64, message: String) -> ControlFlow<()> {
        let bar = &self.bar;
        bar.set_position(steps);
        let total = bar.length().unwrap_or(0);
        if let Some(Ok(mut last)) = self.last_line.as_ref().map(Mutex::lock)
            && (last.elapsed() > LINE_EVERY || steps == total)
        {
            *last = Instant::now();
            note(&format!(
                "{steps}/{total} steps  {:.0} steps/s  {:#} left  {message}",
                bar.per_sec(),
                HumanDuration(bar.eta())
            ));
        }
        bar.set_message(message);
        verdict()
    }

    pub fn warn(&self, warning: &str) -> ControlFlow<()> {
        self.bar.suspend(|| note(&format!("warning: {warning}")));
        verdict()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
