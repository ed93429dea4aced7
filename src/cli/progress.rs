//! A status line on a terminal, for a run that passes a second.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, Once};
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

pub struct Progress {
    start: Instant,
    line: Arc<Mutex<StatusLine>>,
    ticker: Once,
}

#[derive(Default)]
struct StatusLine {
    /// `None` while something else may write to the terminal.
    stage: Option<String>,
    /// How much of the terminal's line it takes up.
    columns: usize,
}

impl StatusLine {
    /// Needs no escape sequence, so any terminal will do.
    fn draw(&mut self, elapsed: Duration, terminal: &mut impl Write) {
        let text = self.stage.as_ref().map(|stage| format!("{stage} ({} s)", elapsed.as_secs())).unwrap_or_default();
        if !text.is_empty() || self.columns > 0 {
            // A status line that cannot be written is no loss.
            let _ = terminal.write_all(format!("\r{text:<0$}\r", self.columns).as_bytes());
            self.columns = text.len();
        }
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self { start: Instant::now(), line: Arc::default(), ticker: Once::new() }
    }
}

impl Progress {
    pub fn show(&self, stage: String) {
        if !io::stderr().is_terminal() {
            return;
        }
        self.line.lock().into_iter().for_each(|mut line| line.stage = Some(stage.clone()));
        let (start, line) = (self.start, self.line.clone());
        let tick = move || {
            thread::sleep(PATIENCE.saturating_sub(start.elapsed()));
            while line.lock().map(|mut line| line.draw(start.elapsed(), &mut io::stderr())).is_ok() {
                thread::sleep(REFRESH);
            }
        };
        self.ticker.call_once(|| drop(thread::Builder::new().spawn(tick)));
    }

    /// Clears the line until the next stage.
    pub fn pause(&self) {
        if let Ok(mut line) = self.line.lock() {
            line.stage = None;
            line.draw(self.start.elapsed(), &mut io::stderr());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_covers_its_predecessor_and_leaves_nothing_behind() {
        let (mut line, mut terminal) = (StatusLine::default(), Vec::new());
        for stage in [None, Some("Reading"), Some("Done"), None, None] {
            line.stage = stage.map(str::to_owned);
            line.draw(Duration::from_secs(2), &mut terminal);
        }
        assert_eq!(String::from_utf8(terminal).unwrap(), "\rReading (2 s)\r\rDone (2 s)   \r\r          \r");
    }
}
